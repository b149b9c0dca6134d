# A web tier: front ends with a floating IP and a volume each, and a database that only they can reach.
# On a cloud started by `scripts/run`:
#
#   export OS_CLIENT_CONFIG_FILE=$PWD/.cloudsite/clouds.yaml
#   tofu -chdir=examples/opentofu/web-tier init
#   tofu -chdir=examples/opentofu/web-tier apply

terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

provider "openstack" {
  cloud = "cloudsite"
}

variable "front_ends" {
  type    = set(string)
  default = ["blue", "green"]
}

data "openstack_images_image_v2" "os" {
  name        = "hello"
  most_recent = true
}

data "openstack_compute_flavor_v2" "small" {
  name = "m1.small"
}

data "openstack_networking_network_v2" "public" {
  name     = "public"
  external = true
}

# The network

resource "openstack_networking_network_v2" "shop" {
  name = "shop"
  tags = ["shop"]
}

resource "openstack_networking_subnet_v2" "shop" {
  name            = "shop"
  network_id      = openstack_networking_network_v2.shop.id
  cidr            = "192.168.20.0/24"
  dns_nameservers = ["192.0.2.53", "192.0.2.1"]

  allocation_pool {
    start = "192.168.20.100"
    end   = "192.168.20.199"
  }
}

resource "openstack_networking_router_v2" "shop" {
  name                = "shop"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "shop" {
  router_id = openstack_networking_router_v2.shop.id
  subnet_id = openstack_networking_subnet_v2.shop.id
}

resource "openstack_networking_secgroup_v2" "front" {
  name        = "shop-front"
  description = "HTTP and HTTPS from anywhere"
}

resource "openstack_networking_secgroup_rule_v2" "front" {
  for_each          = { http = 80, https = 443 }
  description       = each.key
  security_group_id = openstack_networking_secgroup_v2.front.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = each.value
  port_range_max    = each.value
  remote_ip_prefix  = "0.0.0.0/0"
}

resource "openstack_networking_secgroup_v2" "database" {
  name        = "shop-database"
  description = "PostgreSQL from the front ends"
}

resource "openstack_networking_secgroup_rule_v2" "database" {
  security_group_id = openstack_networking_secgroup_v2.database.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = 5432
  port_range_max    = 5432
  remote_group_id   = openstack_networking_secgroup_v2.front.id
}

# The database, at a fixed address

locals {
  database_address = cidrhost(openstack_networking_subnet_v2.shop.cidr, 10)
}

resource "openstack_compute_keypair_v2" "shop" {
  name = "shop"
}

resource "openstack_compute_instance_v2" "database" {
  name            = "shop-database"
  image_id        = data.openstack_images_image_v2.os.id
  flavor_id       = data.openstack_compute_flavor_v2.small.id
  key_pair        = openstack_compute_keypair_v2.shop.name
  security_groups = [openstack_networking_secgroup_v2.database.name]

  network {
    uuid        = openstack_networking_subnet_v2.shop.network_id
    fixed_ip_v4 = local.database_address
  }
}

# The front ends. Each has a port of its own, so that it keeps its addresses when it is replaced.

resource "openstack_networking_port_v2" "front" {
  for_each           = var.front_ends
  name               = "shop-${each.key}"
  network_id         = openstack_networking_network_v2.shop.id
  security_group_ids = [openstack_networking_secgroup_v2.front.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.shop.id
  }
}

resource "openstack_compute_instance_v2" "front" {
  for_each  = var.front_ends
  name      = "shop-${each.key}"
  image_id  = data.openstack_images_image_v2.os.id
  flavor_id = data.openstack_compute_flavor_v2.small.id
  key_pair  = openstack_compute_keypair_v2.shop.name
  tags      = ["shop", "front"]

  user_data = <<-END
    #cloud-config
    write_files:
      - path: /etc/shop.env
        content: DATABASE_HOST=${local.database_address}
  END

  network {
    port = openstack_networking_port_v2.front[each.key].id
  }
}

resource "openstack_networking_floatingip_v2" "front" {
  for_each = var.front_ends
  pool     = data.openstack_networking_network_v2.public.name
}

resource "openstack_networking_floatingip_associate_v2" "front" {
  for_each    = var.front_ends
  floating_ip = openstack_networking_floatingip_v2.front[each.key].address
  port_id     = openstack_networking_port_v2.front[each.key].id
  depends_on  = [openstack_networking_router_interface_v2.shop]
}

resource "openstack_blockstorage_volume_v3" "uploads" {
  for_each = var.front_ends
  name     = "shop-${each.key}-uploads"
  size     = 5
}

resource "openstack_compute_volume_attach_v2" "uploads" {
  for_each    = var.front_ends
  instance_id = openstack_compute_instance_v2.front[each.key].id
  volume_id   = openstack_blockstorage_volume_v3.uploads[each.key].id
}

output "front_ends" {
  value = { for name, ip in openstack_networking_floatingip_v2.front : name => ip.address }
}
