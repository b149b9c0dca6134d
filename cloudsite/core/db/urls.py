"""Turn a database URL into Django's connection settings."""

from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

# The time-out frees the locks of a process that froze inside a transaction.
_SESSION = "-c idle_in_transaction_session_timeout=15s -c timezone=UTC -c jit=off"


def connection_settings(url: str) -> dict[str, Any]:
    """Errors never quote the URL, since it may hold a password."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ImproperlyConfigured("The database URL is malformed. Percent-encode its password.") from None
    path = unquote(parts.path)
    if parts.scheme == "sqlite" and not parts.netloc and path.startswith("/"):
        return _sqlite("/" + path.lstrip("/"))
    if parts.scheme in ("postgresql", "postgres") and path.strip("/"):
        options = {"application_name": "cloudsite", **dict(parse_qsl(parts.query))}
        return {
            "ENGINE": "cloudsite.core.db.backends.postgresql",
            "NAME": path.strip("/"),
            "USER": unquote(parts.username or ""),
            "PASSWORD": unquote(parts.password or ""),
            "HOST": unquote(parts.hostname or ""),
            "PORT": port or "",
            "CONN_MAX_AGE": None,
            "DISABLE_SERVER_SIDE_CURSORS": True,
            "OPTIONS": {**options, "options": f"{_SESSION} {options.get('options', '')}"},
        }
    raise ImproperlyConfigured(
        "A database URL is postgresql://USER:PASSWORD@HOST:PORT/NAME or sqlite:///ABSOLUTE/PATH."
    )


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
