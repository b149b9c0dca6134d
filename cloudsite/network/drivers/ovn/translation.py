"""The one function from a resource to its northbound rows, for a single change and a full repair alike."""

from uuid import UUID

from cloudsite.network.drivers.ovn import resources, routing, security, switching
from cloudsite.network.drivers.ovn.rows import Row


def rows_of(resource: resources.Resource, cloud_id: UUID) -> list[Row]:
    match resource:
        case resources.Cloud():
            return list(security.default_drop(cloud_id))
        case resources.Network():
            return list(switching.network_rows(resource))
        case resources.Subnet():
            return list(switching.subnet_rows(resource))
        case resources.Port():
            return list(switching.port_rows(resource, cloud_id))
        case resources.SecurityGroup():
            return list(security.group_rows(resource))
        case resources.Router():
            return list(routing.router_rows(resource))
        case resources.FloatingIp():
            return list(routing.floating_ip_rows(resource))
    raise TypeError(f"OVN has no rows for a {type(resource).__name__}.")
