# Servers behind a router, one of them with a floating IP and a volume, on a cloud started by `scripts/run`:
#
#   export OS_CLIENT_CONFIG_FILE=$PWD/.cloudsite/clouds.yaml
#   tofu -chdir=examples/opentofu init
#   tofu -chdir=examples/opentofu apply

terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

provider "openstack" {
  cloud = "cloudsite"
}

resource "openstack_compute_keypair_v2" "web" {
  name = "web"
}

resource "openstack_networking_network_v2" "web" {
  name           = "web"
  admin_state_up = true
}

resource "openstack_networking_subnet_v2" "web" {
  name       = "web"
  network_id = openstack_networking_network_v2.web.id
  cidr       = "192.168.10.0/24"
}

data "openstack_networking_network_v2" "public" {
  name = "public"
}

resource "openstack_networking_router_v2" "web" {
  name                = "web"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "web" {
  router_id = openstack_networking_router_v2.web.id
  subnet_id = openstack_networking_subnet_v2.web.id
}

resource "openstack_networking_secgroup_v2" "web" {
  name = "web"
}

resource "openstack_networking_secgroup_rule_v2" "ssh" {
  security_group_id = openstack_networking_secgroup_v2.web.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 22
  port_range_max    = 22
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_compute_instance_v2" "web" {
  count       = 4
  name        = "web-${count.index + 1}"
  image_name  = "hello"
  flavor_name = "m1.tiny"
  key_pair    = openstack_compute_keypair_v2.web.name
  metadata    = { role = "web" }

  security_groups = [openstack_networking_secgroup_v2.web.name]

  network {
    uuid = openstack_networking_subnet_v2.web.network_id
  }
}

variable "data_gb" {
  description = "The volume's size. Raising it grows the volume while it is attached."
  default     = 1
}

resource "openstack_blockstorage_volume_v3" "data" {
  name                 = "web-data"
  size                 = var.data_gb
  metadata             = { role = "web" }
  enable_online_resize = true
}

resource "openstack_compute_volume_attach_v2" "data" {
  instance_id = openstack_compute_instance_v2.web[0].id
  volume_id   = openstack_blockstorage_volume_v3.data.id
}

data "openstack_networking_port_v2" "first" {
  device_id = openstack_compute_instance_v2.web[0].id
}

resource "openstack_networking_floatingip_v2" "first" {
  pool    = data.openstack_networking_network_v2.public.name
  port_id = data.openstack_networking_port_v2.first.id

  # It needs the router between the port's subnet and the external network.
  depends_on = [openstack_networking_router_interface_v2.web]
}

output "floating_ip" {
  value = openstack_networking_floatingip_v2.first.address
}

output "addresses" {
  value = openstack_compute_instance_v2.web[*].access_ip_v4
}
