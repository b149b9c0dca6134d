"""Secrets in a node's `driver_info` and `instance_info`.

The JSON column only ever holds the masked form, so no read path can show a password by forgetting to
hide it. The whole value is kept, encrypted, in a column beside it that only drivers open.
"""

import json
import re
from typing import Any

from cloudsite.core import secrets
from cloudsite.core.errors import CloudError

MASK = "******"
SEALED_FIELDS = ("driver_info", "instance_info")

_SECRET_KEY = re.compile("password|passwd|passphrase|secret|token|private_key|configdrive", re.IGNORECASE)
_URL_WITH_PASSWORD = re.compile(r"\w{1,16}://[^/@:]*:[^/]*@")


def opened(node: object, field: str) -> dict[str, Any]:
    """The field with its secrets, from a node's row or a driver's `NodeInfo`."""
    sealed = getattr(node, f"sealed_{field}")
    whole: dict[str, Any] = json.loads(secrets.decrypt(sealed)) if sealed else getattr(node, field)
    return whole


def columns(node: object, field: str, value: dict[str, Any]) -> dict[str, Any]:
    """What to write for `field` to become `value`. Where that still has a mask, the old secret stays."""
    whole = _unmasked(value, opened(node, field)) if MASK in json.dumps(value) else value
    masked = _masked(whole)
    return {field: masked, f"sealed_{field}": "" if masked == whole else secrets.encrypt(json.dumps(whole))}


def holds(node: object, field: str, key: str, value: object) -> bool:
    """Whether `key` has this value already. A secret that can no longer be decrypted has none."""
    try:
        return opened(node, field).get(key) == value
    except CloudError:
        return False


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: MASK if _SECRET_KEY.search(key) else _masked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item) for item in value]
    return MASK if isinstance(value, str) and _URL_WITH_PASSWORD.match(value) else value


def _unmasked(value: Any, old: Any) -> Any:
    if isinstance(value, dict) and isinstance(old, dict):
        return {key: _unmasked(item, old.get(key)) for key, item in value.items()}
    if isinstance(value, list) and isinstance(old, list):
        return [*map(_unmasked, value, old), *value[len(old) :]]
    return old if value == MASK and old is not None else value
