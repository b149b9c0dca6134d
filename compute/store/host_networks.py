"""Which networks a real host can carry: what its operator is told, and the traits that tell the scheduler.

The traits say what a host lacks. So a simulated host, which has none of them, takes any network, and a boot
pays for nothing more than a few forbidden names.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from cloudsite.network import service as network
from compute.models import Host
from placement import service as placement

OVN = "CUSTOM_OVN"
"""It plugs its guests into OVN."""
LACKS_OVN = "CUSTOM_LACKS_OVN"
"""It plugs them into Linux bridges, or its chassis is away."""
LACKS_MAPPING = "CUSTOM_LACKS_PHYSNET_"
"""How the trait of an OVN host begins, for each physical network that its chassis has no bridge for."""
LACKS_SECURITY_GROUPS = "CUSTOM_LACKS_SECURITY_GROUPS"
LACKS_VLAN_SEPARATION = "CUSTOM_LACKS_VLAN_SEPARATION"
"""Its bridges cannot give ports that protection, and its operator has not let it run them without."""
_FIXED_NAMES = (OVN, LACKS_OVN, LACKS_SECURITY_GROUPS, LACKS_VLAN_SEPARATION)

ABOUT_OVN = "OVN: "
"""How each warning of `warnings_for` begins, so that it can be told from the driver's."""
_SIMULATED = (
    "This cloud only simulates routers, so floating IPs and DHCP will not reach the host's guests. "
    f"Set {network.OVN_NB.variable} and {network.OVN_SB.variable} for real ones."
)


@dataclass(frozen=True, slots=True)
class Match:
    """The chassis that a host should be from now on, or else why there is none."""

    chassis: str | None = None
    obstacle: str = ""


def lacks_mapping(physical_network: str) -> str:
    """A name that a trait cannot spell gets a digest, or `a-b` and `a.b` would share one."""
    if re.fullmatch("[a-z0-9]+", physical_network):
        return LACKS_MAPPING + physical_network.upper()
    digest = hashlib.blake2b(physical_network.encode(), digest_size=4).hexdigest()
    return LACKS_MAPPING + f"{re.sub('[^A-Za-z0-9]', '_', physical_network)}_{digest}".upper()


def traits_for(fabric: network.Fabric, host: Host) -> frozenset[str]:
    if host.name not in fabric.hosts:
        return frozenset([LACKS_OVN, *([] if host.allows_unprotected else _protections_lacked(host))])
    chassis = fabric.chassis.get(fabric.hosts[host.name])
    unmapped = (fabric.for_guests | fabric.for_gateways).difference(
        chassis.physical_networks if chassis else ()
    )
    return frozenset([OVN, *map(lacks_mapping, unmapped), *([] if chassis else [LACKS_OVN])])


def publish_traits(fabric: network.Fabric, hosts: Iterable[Host]) -> None:
    """It writes only differences. One that comes late is put right by the next call."""
    cloud, unfiltered = placement.cloud(), {}
    for host in hosts:
        if (provider := cloud.provider(str(host.uuid))) is None:
            continue
        wanted = traits_for(fabric, host)
        unfiltered[host.name] = LACKS_SECURITY_GROUPS in wanted
        held = {name for name in provider.traits if name in _FIXED_NAMES or name.startswith(LACKS_MAPPING)}
        if held != wanted:
            with suppress(placement.NoSuchProvider):  # It has just been removed.
                placement.change_traits(str(host.uuid), add=wanted, remove=held - wanted)
    network.mark_unfiltered(unfiltered)  # The Network service cannot read traits.


def match(fabric: network.Fabric, host: Host, *, occupied: bool) -> Match:
    """A host with servers stays on bridges, since their cards and filters cannot change under them."""
    joined = fabric.hosts.get(host.name)
    if joined in fabric.chassis:
        return Match(joined)
    found = _named_like(fabric, host)
    if not found and joined:
        return Match(
            obstacle=f"Its chassis {joined} is away, so it takes no servers with ports. "
            "Check that ovn-controller runs on it."
        )
    if not found:
        names = " or ".join(dict.fromkeys(filter(None, [host.hostname, host.name])))
        return Match(
            obstacle=f"No chassis named {names} has registered, so it uses Linux bridges and takes no "
            "tunnelled networks. Check that ovn-controller runs on it and reaches the southbound database."
        )
    if len(found) > 1:
        return Match(
            obstacle=f"The chassis {' and '.join(found)} have its name. "
            "Give each machine its own, or remove a stale one with ovn-sbctl chassis-del."
        )
    (chassis,) = found
    if other := next((name for name, theirs in fabric.hosts.items() if theirs == chassis), None):
        return Match(obstacle=f"The chassis {chassis} has its name, and is the host {other} already.")
    if occupied and not joined:
        return Match(obstacle=f"It keeps its Linux bridges while it has servers. Drain it to join {chassis}.")
    if not network.is_final():
        return Match(obstacle="It keeps its Linux bridges until the cloud's upgrade is finalised.")
    return Match(chassis)


def warnings_for(fabric: network.Fabric, host: Host, *, occupied: bool) -> list[str]:
    return [ABOUT_OVN + each for each in _missing(fabric, host, occupied)]


def advice_on_protection(host: Host) -> list[str]:
    """To follow the driver's warnings, which say what the host lacks and how to mend it."""
    if not _protections_lacked(host):
        return []
    return [
        "It takes new servers and ports that need that protection only if you allow it: "
        f"`host set {host.name} --allow-unprotected`."
    ]


def _protections_lacked(host: Host) -> list[str]:
    has = {LACKS_SECURITY_GROUPS: host.enforces_security_groups, LACKS_VLAN_SEPARATION: host.separates_vlans}
    return [trait for trait in has if has[trait] is False]


def _missing(fabric: network.Fabric, host: Host, occupied: bool) -> Iterator[str]:
    if not network.uses_ovn():
        if host.name in fabric.hosts:
            yield f"It plugs its guests into OVN, and {network.OVN_NB.variable} is not set."
        elif network.can_route():
            yield _SIMULATED
        return
    found = match(fabric, host, occupied=occupied)
    if found.chassis is None:
        yield found.obstacle
    elif found.chassis != fabric.hosts.get(host.name):
        yield f"It has not joined as the chassis {found.chassis}."
    else:
        yield from _missing_from(fabric, fabric.chassis[found.chassis])


def _missing_from(fabric: network.Fabric, chassis: network.ChassisFacts) -> Iterator[str]:
    for name in sorted(fabric.for_guests - chassis.physical_networks):
        yield (
            f"Its chassis has no bridge mapping for {name}, so it takes no servers with a port there. "
            f"Add {name}:BRIDGE to its ovn-bridge-mappings."
        )
    gateways = [each for each in fabric.chassis.values() if each.is_gateway]
    if not gateways:
        yield (
            "No chassis of the cloud is a gateway, so routers and floating IPs reach nothing outside. "
            "Add enable-chassis-as-gw to the ovn-cms-options of one."
        )
        return
    for name in sorted(fabric.for_gateways.difference(*(each.physical_networks for each in gateways))):
        yield (
            f"No gateway chassis has a bridge mapping for {name}, so routers and floating IPs cannot "
            f"reach its external network. Add {name}:BRIDGE to the ovn-bridge-mappings of one."
        )


def _named_like(fabric: network.Fabric, host: Host) -> list[str]:
    """The machine's own name counts before the one that the cloud gives it.

    libvirt and OVN may disagree on whether a name has its domain. Two different domains do not match.
    """
    known = {each.name: {each.name.lower(), each.hostname.lower()} for each in fabric.chassis.values()}
    for name in filter(None, [host.hostname, host.name]):
        whole, short = name.lower(), name.lower().partition(".")[0]
        exact = [chassis for chassis, names in known.items() if whole in names]
        loose = [
            chassis
            for chassis, names in known.items()
            if short in names or any(each.partition(".")[0] == whole for each in names)
        ]
        if found := exact or loose:
            return found
    return []
