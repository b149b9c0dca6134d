"""Read a back end's address and key, in the forms that Ceph's tools print and operators paste."""

import base64
import ipaddress
import json
import os
import re
import struct
from contextlib import suppress

from cloudsite.core import encodings
from cloudsite.core.errors import BadRequest

MONITOR_PORT = 3300

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}")
_CEPH_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9._-]{0,127}")
_BOTH_PROTOCOLS = re.compile(r"\[\s*(v[12]:[^,\s]+)\s*,\s*(v[12]:[^,\s]+?)\s*\](?![:/\]])")
_MONITOR = re.compile(
    r"(?:v[12]:)?(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[A-Za-z0-9][A-Za-z0-9.-]{0,252}))"
    r"(?::(?P<port>[0-9]{1,5}))?(?:/[0-9]+)?"
)
_ENTITY = re.compile(r"\[\s*([\w.-]+)\s*\]|((?:client|mon|mgr|osd|mds)\.[\w.-]*)")
_KEY = re.compile(r"""(?:key\s*[=:]\s*)?["']?([A-Za-z0-9+/]{20,}={0,2})["']?""", re.IGNORECASE)
_KEY_HEADER = struct.Struct("<H8xH")
"""Its cipher, when it was made, and the length of its secret."""


def backend_name(text: str) -> str:
    if not _NAME.fullmatch(text):
        raise BadRequest("A back end's name has up to 63 letters, digits, dots, hyphens and underscores.")
    return text


def zone(text: str) -> str:
    if not (0 < len(text) <= 255 and text.isprintable()):
        raise BadRequest("A zone's name has 1 to 255 printable characters.")
    return text


def directory(text: str) -> str:
    """Links are not followed, since the command may run where the share is not mounted."""
    if not (text.startswith("/") and text.isprintable() and len(text) < 2048):
        raise BadRequest(
            "Give the directory's absolute path, which is the same on every worker and host. "
            "Mount an NFS export there first."
        )
    return os.path.normpath("/" + text.lstrip("/"))


def ceph_name(text: str, what: str) -> str:
    if not _CEPH_NAME.fullmatch(text):
        raise BadRequest(f"The {what} must be up to 128 letters, digits, dots, hyphens and underscores.")
    return text


def monitors(text: str) -> tuple[str, ...]:
    """From a list of HOST or HOST:PORT, or from the `mon_host` of a ceph.conf."""
    text = _BOTH_PROTOCOLS.sub(lambda pair: max(pair.groups()), text)  # The newer one.
    words = (re.sub(r"^\[(v[12]:.*)\]$", r"\1", word) for word in re.split(r"[\s,;]+", text) if word)
    if not (found := tuple(dict.fromkeys(map(_monitor, words)))):
        raise BadRequest("Give at least one monitor.")
    return found


def user_and_key(content: bytes, user: str | None) -> tuple[str, str]:
    """From a keyring, a bare key, or what `ceph auth` prints. No error repeats any of the content."""
    keys = _keys(encodings.decode(content) or "")
    clients = {name.removeprefix("client."): key for name, key in keys.items() if name.startswith("client.")}
    if user is not None:
        user = ceph_name(user.removeprefix("client."), "user")
    if not clients and "" not in keys:
        raise BadRequest("The file holds no client's key. Make one with: ceph auth get client.NAME")
    if not clients:
        if user is None:
            raise BadRequest("The file holds a key and no name. Say whose it is with --user.")
        return user, _checked(keys[""])
    if user is None and len(clients) == 1:
        (user,) = clients
    if user is None or user not in clients:
        names = ", ".join(sorted(clients))
        raise BadRequest(f"The keyring has keys for {names}. Choose one of those with --user.")
    return ceph_name(user, "user"), _checked(clients[user])


def _monitor(word: str) -> str:
    with suppress(ValueError):
        if "%" not in word:
            return f"[{ipaddress.IPv6Address(word)}]:{MONITOR_PORT}"
    with suppress(ValueError):
        if (found := _MONITOR.fullmatch(word)) and 0 < (port := int(found["port"] or MONITOR_PORT)) < 2**16:
            return f"{found['host'] or f'[{ipaddress.IPv6Address(found[1])}]'}:{port}"
    raise BadRequest(f"{word[:100]!r} is not a monitor. Write HOST or HOST:PORT, with commas between.")


def _keys(text: str) -> dict[str, str]:
    """By their entities' names. That of a bare key is empty."""
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        printed = json.loads(text)
        entries = printed.get("auth_dump", [printed]) if isinstance(printed, dict) else printed
        return {str(each.get("entity", "")): str(each["key"]) for each in entries}
    keys: dict[str, str] = {}
    entity = ""
    for line in text.splitlines():
        line = re.split("[#;]", line)[0].strip()
        if found := _ENTITY.fullmatch(line):
            entity = found[1] or found[2]
        elif (found := _KEY.fullmatch(line)) and keys.setdefault(entity, found[1]) != found[1]:
            raise BadRequest("The file holds two different keys for one user. Keep only the present one.")
    return keys


def _checked(key: str) -> str:
    with suppress(ValueError, struct.error):
        raw = base64.b64decode(key, validate=True)
        _, length = _KEY_HEADER.unpack_from(raw)
        if length and length == len(raw) - _KEY_HEADER.size:
            return key
    raise BadRequest(
        "The key is damaged, or is encoded twice. Give it as `ceph auth get-key client.NAME` prints it."
    )
