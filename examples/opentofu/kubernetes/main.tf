# The machines of a Kubernetes cluster. The control nodes pass one address among them by VRRP, and pods'
# packets travel between nodes by IP-in-IP. Every node boots from a volume, and no two of a role share a host.
# On a cloud started by `scripts/run`:
#
#   export OS_CLIENT_CONFIG_FILE=$PWD/.cloudsite/clouds.yaml
#   tofu -chdir=examples/opentofu/kubernetes init
#   tofu -chdir=examples/opentofu/kubernetes apply

terraform {
  required_providers {
    openstack = { source = "terraform-provider-openstack/openstack" }
  }
}

provider "openstack" {
  cloud = "cloudsite"
}

variable "nodes" {
  description = "Each node's name and role."
  default = {
    control-1 = "control"
    control-2 = "control"
    control-3 = "control"
    worker-1  = "worker"
    worker-2  = "worker"
  }
}

locals {
  node_cidr = "10.20.0.0/24"
  pod_cidr  = "10.244.0.0/16"
  api_ip    = cidrhost(local.node_cidr, 5)
}

data "openstack_images_image_v2" "os" {
  name        = "hello"
  most_recent = true
}

data "openstack_networking_network_v2" "public" {
  name = "public"
}

# The network

resource "openstack_networking_network_v2" "cluster" {
  name = "k8s"
}

resource "openstack_networking_subnet_v2" "cluster" {
  name       = "k8s"
  network_id = openstack_networking_network_v2.cluster.id
  cidr       = local.node_cidr

  allocation_pool {
    start = cidrhost(local.node_cidr, 10)
    end   = cidrhost(local.node_cidr, 250)
  }
}

resource "openstack_networking_router_v2" "cluster" {
  name                = "k8s"
  external_network_id = data.openstack_networking_network_v2.public.id
}

resource "openstack_networking_router_interface_v2" "cluster" {
  router_id = openstack_networking_router_v2.cluster.id
  subnet_id = openstack_networking_subnet_v2.cluster.id
}

resource "openstack_networking_secgroup_v2" "node" {
  name = "k8s-node"
}

resource "openstack_networking_secgroup_rule_v2" "between_nodes" {
  for_each = {
    ip-in-ip = { protocol = "4", from = null, to = null }
    vrrp     = { protocol = "vrrp", from = null, to = null }
    bgp      = { protocol = "tcp", from = 179, to = 179 }
    etcd     = { protocol = "tcp", from = 2379, to = 2380 }
    kubelet  = { protocol = "tcp", from = 10250, to = 10250 }
  }
  description       = each.key
  security_group_id = openstack_networking_secgroup_v2.node.id
  remote_group_id   = openstack_networking_secgroup_v2.node.id
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = each.value.protocol
  port_range_min    = each.value.from
  port_range_max    = each.value.to
}

resource "openstack_networking_secgroup_rule_v2" "from_anywhere" {
  for_each          = { api = [6443, 6443], node-ports = [30000, 32767] }
  description       = each.key
  security_group_id = openstack_networking_secgroup_v2.node.id
  remote_ip_prefix  = "0.0.0.0/0"
  direction         = "ingress"
  ethertype         = "IPv4"
  protocol          = "tcp"
  port_range_min    = each.value[0]
  port_range_max    = each.value[1]
}

# The API's address. No server has this port: it reserves the address, and carries the floating IP.

resource "openstack_networking_port_v2" "api" {
  name               = "k8s-api"
  network_id         = openstack_networking_network_v2.cluster.id
  security_group_ids = [openstack_networking_secgroup_v2.node.id]

  fixed_ip {
    subnet_id  = openstack_networking_subnet_v2.cluster.id
    ip_address = local.api_ip
  }
}

resource "openstack_networking_floatingip_v2" "api" {
  pool       = data.openstack_networking_network_v2.public.name
  port_id    = openstack_networking_port_v2.api.id
  depends_on = [openstack_networking_router_interface_v2.cluster]
}

# The nodes

resource "openstack_networking_port_v2" "node" {
  for_each           = var.nodes
  name               = "k8s-${each.key}"
  network_id         = openstack_networking_network_v2.cluster.id
  security_group_ids = [openstack_networking_secgroup_v2.node.id]

  fixed_ip {
    subnet_id = openstack_networking_subnet_v2.cluster.id
  }

  dynamic "allowed_address_pairs" {
    for_each = each.value == "control" ? [local.pod_cidr, local.api_ip] : [local.pod_cidr]
    content {
      ip_address = allowed_address_pairs.value
    }
  }
}

resource "openstack_compute_servergroup_v2" "role" {
  for_each = toset(values(var.nodes))
  name     = "k8s-${each.key}"
  policies = ["anti-affinity"]
}

resource "openstack_compute_instance_v2" "node" {
  for_each     = var.nodes
  name         = "k8s-${each.key}"
  flavor_name  = "m1.medium"
  config_drive = true
  metadata     = { cluster = "k8s", role = each.value }

  block_device {
    source_type           = "image"
    uuid                  = data.openstack_images_image_v2.os.id
    destination_type      = "volume"
    volume_size           = 20
    boot_index            = 0
    delete_on_termination = true
  }

  network {
    port = openstack_networking_port_v2.node[each.key].id
  }

  scheduler_hints {
    group = openstack_compute_servergroup_v2.role[each.value].id
  }
}

output "api_url" {
  value = "https://${openstack_networking_floatingip_v2.api.address}:6443"
}
