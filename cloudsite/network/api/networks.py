"""Networks, as Neutron shows and takes them."""

from collections.abc import Sequence

from cloudsite.core.http.schemas import BOOLEAN
from cloudsite.core.policy import Caller
from cloudsite.network import policies
from cloudsite.network.actions import networks
from cloudsite.network.api.kinds import NAMING, Body, Kind, integer, same
from cloudsite.network.models import Network, NetworkType
from cloudsite.network.queries import resources

_PROVIDER = {f"provider:{name}": name for name in ("network_type", "physical_network", "segmentation_id")}
_SWITCHES = ("shared", "admin_state_up", "port_security_enabled", "is_default")


class Networks(Kind[Network]):
    model = Network
    actions = networks
    name = "network"
    columns = same(*_SWITCHES, "mtu") | {"router:external": "external"} | _PROVIDER
    constants = {
        "status": "ACTIVE",
        "availability_zones": [],
        "availability_zone_hints": [],
        "ipv4_address_scope": None,
        "ipv6_address_scope": None,
        "qos_policy_id": None,
    }
    updatable = {
        **NAMING,
        **dict.fromkeys((*_SWITCHES, "router:external"), BOOLEAN),
        "mtu": integer(68, 9216),
    }
    creatable = {
        **updatable,
        "provider:network_type": {"enum": NetworkType.values},
        "provider:physical_network": {"type": "string", "pattern": "^[A-Za-z0-9_.-]{1,64}$"},
        "provider:segmentation_id": integer(1, 4094, null=True),
    }
    numbers = ("mtu", "provider:segmentation_id")

    def columns_for(self, caller: Caller) -> dict[str, str]:
        hidden = {} if caller.may(policies.SEE_PROVIDER) else _PROVIDER
        return {name: column for name, column in super().columns_for(caller).items() if name not in hidden}

    def present(self, caller: Caller, rows: Sequence[Network]) -> list[Body]:
        bodies = super().present(caller, rows)
        for network, body, subnets in zip(rows, bodies, resources.subnet_ids(rows), strict=True):
            if caller.may(policies.SEE_PROVIDER, **policies.target_of(network)):
                body |= {name: getattr(network, column) for name, column in _PROVIDER.items()}
            if body.get("provider:physical_network") == "":
                body["provider:physical_network"] = None
            body |= {"subnets": subnets, "is_default": bool(network.is_default)}
        return bodies
