"""The extensions of the Network API that work here."""

from cloudsite.network import backend

_EXTENSIONS = {
    "allowed-address-pairs": "More addresses that a port may send from.",
    "default-subnetpools": "A subnet pool for those who name none.",
    "security-groups-normalized-cidr": "A rule's prefix without its host bits.",
    "subnet-external-network": "Everyone sees the subnets of an external network.",
    "subnet_allocation": "Subnet pools.",
    "binding": "A port's host.",
    "external-net": "Networks marked as external.",
    "filter-validation": "An unknown filter is refused.",
    "ip-substring-filtering": "Finding ports by part of an address.",
    "net-mtu": "A network's MTU.",
    "net-mtu-writable": "Setting a network's MTU.",
    "pagination": "Paged lists.",
    "port-security": "Turning a port's filters off.",
    "port-security-groups-filtering": "Finding ports by security group.",
    "project-id": "project_id beside tenant_id.",
    "provider": "The physical network and VLAN that carry a network.",
    "quota_details": "How much of a quota is in use.",
    "quotas": "Limits for each project.",
    "revision-if-match": "Writes that depend on a revision number.",
    "security-group": "Security groups and their rules.",
    "sorting": "Sorted lists.",
    "standard-attr-description": "Descriptions.",
    "standard-attr-revisions": "Revision numbers.",
    "standard-attr-tag": "Tags.",
    "standard-attr-timestamp": "Times of creation and change.",
}
_WITH_ROUTING = {
    "auto-allocated-topology": "A network behind a router, made on first use.",
    "ext-gw-mode": "Turning a router's SNAT off.",
    "extra_dhcp_opt": "DHCP options for one port.",
    "extraroute": "A router's static routes.",
    "extraroute-atomic": "Adding and removing single routes.",
    "fip-port-details": "A floating IP shows its port.",
    "router": "Routers and floating IPs.",
}


def offered() -> dict[str, str]:
    """Each alias, with its description."""
    return _EXTENSIONS | _WITH_ROUTING if backend.can_route() else _EXTENSIONS
