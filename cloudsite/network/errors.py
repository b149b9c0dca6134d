"""Refusals that several subjects share. An error's `code` is Neutron's `type`."""

from cloudsite.core.errors import NotFound
from cloudsite.network.models import (
    FloatingIp,
    Network,
    Port,
    Resource,
    Router,
    Rule,
    SecurityGroup,
    Subnet,
    SubnetPool,
)

_MISSING: dict[type[Resource], tuple[str, str]] = {
    Network: ("NetworkNotFound", "Network {} could not be found."),
    Subnet: ("SubnetNotFound", "Subnet {} could not be found."),
    Port: ("PortNotFound", "Port {} could not be found."),
    SecurityGroup: ("SecurityGroupNotFound", "Security group {} does not exist."),
    Rule: ("SecurityGroupRuleNotFound", "Security group rule {} does not exist."),
    SubnetPool: ("SubnetPoolNotFound", "Subnet pool {} could not be found."),
    Router: ("RouterNotFound", "Router {} could not be found."),
    FloatingIp: ("FloatingIPNotFound", "Floating IP {} could not be found."),
}


def missing(model: type[Resource], reference: object) -> NotFound:
    code, message = _MISSING[model]
    return NotFound(message.format(str(reference)[:255]), code)
