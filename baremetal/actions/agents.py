"""What an agent tells the cloud. Neither call waits for the node's lock, which its own work holds."""

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any
from urllib.parse import urlsplit
from uuid import UUID

from django.utils.crypto import constant_time_compare

from baremetal import fields
from baremetal.drivers import agent, agent_inventory
from baremetal.queries.agents import boot_with
from baremetal.store import agents
from cloudsite.core.errors import InvalidField


def report(key: str, inventory: Mapping[str, Any]) -> UUID:
    """An agent does this first, each time that it starts. Returns its node."""
    boot = boot_with(key)
    found = agent_inventory.read(inventory).as_json()
    agents.record_news(boot, report=found, callback_url=None, fingerprint=None)
    return boot.node.uuid


def heartbeat(node: str, token: str, callback_url: str, certificate: str | None, *, sender: str) -> None:
    """`sender` is the address that the request came from."""
    uuid = fields.as_uuid(node)
    boot = agents.of_node(uuid) if uuid else None
    if not (boot and constant_time_compare(token, agents.token_of(boot))):
        raise InvalidField("agent_token", "It is not the token of this node's present boot.")
    try:
        fingerprint = agent.fingerprint_of(certificate) if certificate else None
    except ValueError:
        raise InvalidField("agent_verify_ca", "It must be a certificate in PEM.") from None
    url = _checked_url(callback_url, "https" if fingerprint else "http", sender)
    agents.record_news(boot, callback_url=url, fingerprint=fingerprint)


def _checked_url(url: str, scheme: str, sender: str) -> str:
    """Workers will call it, so it must not lead them to their own machine or to a metadata service."""
    try:
        parts = urlsplit(url)
        address, port = _plain(parts.hostname or ""), parts.port
        is_own = address.is_loopback and not _plain(sender).is_loopback
    except ValueError:
        raise InvalidField("callback_url", "It must name an IP address and a port.") from None
    if parts.scheme != scheme or not port:
        raise InvalidField(
            "callback_url", "It must have a port, and be https if and only if a certificate is sent."
        )
    if is_own or address.is_link_local or address.is_multicast or address.is_unspecified:
        raise InvalidField("callback_url", f"No agent can be at {address}.")
    return f"{scheme}://{f'[{address}]' if address.version == 6 else address}:{port}"


def _plain(text: str) -> IPv4Address | IPv6Address:
    address = ip_address(text.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address
