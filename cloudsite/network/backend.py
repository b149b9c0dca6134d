"""What carries routers, floating IPs and tunnelled networks: OVN, the simulator, or nothing."""

from cloudsite.core.errors import BadRequest
from cloudsite.core.fleet import members
from cloudsite.core.options import Option

OVN_NB = Option(
    "ovn_nb_connection",
    "",
    "OVN's northbound database, as unix:PATH, tcp:HOST:PORT or ssl:HOST:PORT, with commas between the "
    "members of a cluster. Setting it turns OVN on. API processes and workers all need it.",
)
OVN_SB = Option("ovn_sb_connection", "", "OVN's southbound database, in the same form.")
OVN_PRIVATE_KEY = Option("ovn_private_key", "", "For ssl: addresses of OVN, the workers' key, as a PEM file.")
OVN_CERTIFICATE = Option("ovn_certificate", "", "The certificate of that key.")
OVN_CA_CERTIFICATE = Option("ovn_ca_certificate", "", "The certificate of the CA that signed OVN's.")
OVN_TIMEOUT = Option("ovn_timeout", 10.0, "Seconds that a worker waits for OVN to answer one call.")
SIMULATE = Option(
    "simulate_networks",
    False,
    "Without OVN, serve routers, floating IPs and tunnelled networks that carry no packets. "
    "`up` sets it, unless it is given a real host.",
)

SINCE_RELEASE = 3


def uses_ovn() -> bool:
    return bool(OVN_NB.value)


def can_route() -> bool:
    return uses_ovn() or SIMULATE.value


def is_final() -> bool:
    """Whether every process understands the rows that only this release writes."""
    return members.current().finalized >= SINCE_RELEASE


def require_final(feature: str) -> None:
    members.require_final(SINCE_RELEASE, feature)


def require(feature: str) -> None:
    """For a feature that plain bridges cannot carry."""
    if not can_route():
        raise BadRequest(
            f"{feature} needs OVN, and this cloud has none. An operator must set {OVN_NB.variable}."
        )
    require_final(feature)
