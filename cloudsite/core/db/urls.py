"""Turn a database URL into Django's connection settings."""

import re
from itertools import zip_longest
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

_AROUND_SERVERS = re.compile(r"([^/]*//(?:[^/?#]*@)?|)([^/?#]*)(.*)", re.DOTALL)


def connection_settings(url: str) -> dict[str, Any]:
    """With several servers, HOST and PORT are lists with commas, as libpq takes them.

    Errors never quote the URL, since it may hold a password.
    """
    before, servers, after = _AROUND_SERVERS.split(url, maxsplit=1)[1:4]
    try:
        each = [urlsplit(before + server + after) for server in servers.split(",")]
        ports = [parts.port or "" for parts in each]
    except ValueError:
        raise ImproperlyConfigured("The database URL is malformed. Percent-encode its password.") from None
    parts = each[0]
    path = unquote(parts.path)
    if parts.scheme == "sqlite" and not parts.netloc and path.startswith("/"):
        return _sqlite("/" + path.lstrip("/"))
    if parts.scheme in ("postgresql", "postgres") and path.strip("/"):
        several = {"target_session_attrs": "read-write"} if len(each) > 1 else {}
        return {
            "ENGINE": "cloudsite.core.db.backends.postgresql",
            "NAME": path.strip("/"),
            "USER": unquote(parts.username or ""),
            "PASSWORD": unquote(parts.password or ""),
            "HOST": ",".join(unquote(parts.hostname or "") for parts in each),
            "PORT": ",".join(map(str, ports)) if several else ports[0],
            "CONN_MAX_AGE": None,
            "DISABLE_SERVER_SIDE_CURSORS": True,
            "OPTIONS": {"application_name": "cloudsite", **several, **dict(parse_qsl(parts.query))},
        }
    raise ImproperlyConfigured(
        "A database URL is postgresql://USER:PASSWORD@HOST:PORT/NAME or sqlite:///ABSOLUTE/PATH."
    )


def servers_in(host: object, port: object) -> list[tuple[str, str]]:
    """Each host with its port, from libpq's two lists. A single port holds for every host."""
    hosts, ports = str(host or "").split(","), str(port or "").split(",")
    return list(zip_longest(hosts, ports, fillvalue=ports[0] if len(ports) == 1 else ""))


def _sqlite(path: str) -> dict[str, Any]:
    return {
        "ENGINE": "cloudsite.core.db.backends.sqlite3",
        # Without mode=rw a missing cell would be made again, empty, and its servers would seem deleted.
        "NAME": f"file:{quote(path)}?mode=rw",
        "FILE": path,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
        },
    }
