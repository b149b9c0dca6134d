"""Who the client is, behind a balancer."""

from ipaddress import ip_address
from typing import Any

from cloudsite.core import configuration


def believe_balancer(environ: dict[str, Any]) -> None:
    """Take the client's address and scheme from a trusted proxy. Anyone else's claims are ignored."""
    try:
        peer = ip_address(environ.get("REMOTE_ADDR") or "127.0.0.1")  # A Unix socket has no address.
    except ValueError:
        return
    if any(peer in network for network in configuration.trusted_proxies()):
        if client := environ.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip():
            environ["REMOTE_ADDR"] = client[:45]
        if environ.get("HTTP_X_FORWARDED_PROTO") in ("http", "https"):
            environ["wsgi.url_scheme"] = environ["HTTP_X_FORWARDED_PROTO"]
