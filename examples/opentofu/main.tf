# A keypair, a network and some servers, on a cloud started by `scripts/run`:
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

resource "openstack_compute_instance_v2" "web" {
  count       = 4
  name        = "web-${count.index + 1}"
  image_name  = "hello"
  flavor_name = "m1.tiny"
  key_pair    = openstack_compute_keypair_v2.web.name
  metadata    = { role = "web" }

  network {
    uuid = openstack_networking_subnet_v2.web.network_id
  }
}

output "addresses" {
  value = openstack_compute_instance_v2.web[*].access_ip_v4
}
