"""What each check in a policy file means here.

A check answers yes, no, or None when it cannot be evaluated: the target has no owner, say, or the check
is about something that Cloudsite lacks. `overrides` sees to it that None never grants, even after `not`.
"""

import re
from collections.abc import Callable
from typing import Any

from cloudsite.core.policy.checks import Target

Check = Callable[[Any, Target], bool | None]
"""Takes the caller and the target."""

_CALLERS = {
    **dict.fromkeys(("project_id", "tenant_id", "tenant", "project", "token.project.id"), "project_id"),
    **dict.fromkeys(("user_id", "user", "token.user.id"), "user_id"),
    **dict.fromkeys(("project_name", "tenant_name"), "project_name"),
    "user_name": "user_name",
}
_OWNERS = {
    **dict.fromkeys(("project_id", "tenant_id", "owner", "node.owner", "allocation.owner"), "project_id"),
    **dict.fromkeys(("project.id", "target.project.id", "target.project_id"), "project_id"),
    **dict.fromkeys(("security_group:project_id", "security_group:tenant_id"), "project_id"),
    **dict.fromkeys(("network:project_id", "network:tenant_id"), "network:project_id"),
    **dict.fromkeys(("user_id", "user.id", "target.user.id", "target.user_id"), "user_id"),
    **dict.fromkeys(("target.token.user_id", "target.credential.user_id"), "user_id"),
    "member_id": "member_id",
}
"""Each service's words for whose a thing is, and the key that a target has for them."""
_IMAGE_ATTRIBUTES = ("visibility", "protected")
_NETWORK_FIELD = re.compile(
    r"(?:network|subnet|subnetpool|security_group)s?:(shared|router:external)=(true|false)", re.I
)
_NETWORK_DEVICE = re.compile(r"ports?:device_owner=~\^network:")
_ABSENT = re.compile(r"(\w+_)?domain(_id|_name)?|is_admin_project|service_\w+|token\..+|trust_id|group_ids")
"""What an OpenStack token can say of its holder, and Cloudsite's does not."""
_KEY = re.compile(r"%\(([^()]+)\)s")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


def cannot_tell(caller: Any, target: Target) -> None:
    """The meaning of a check that OpenStack can evaluate, and Cloudsite never can."""


def meaning(word: str) -> Check:
    """Of any check but `rule:` and `is_admin:`. Raises `ValueError` for what must be a mistake."""
    kind, _, value = word.partition(":")
    if word in ("@", "!"):
        return lambda caller, target: word == "@"
    if kind == "field" and "=" in value:
        if _NETWORK_DEVICE.fullmatch(value):
            return _target_has("network_device", "True")
        field = _NETWORK_FIELD.fullmatch(value)
        return _target_has(field[1].lower(), field[2].title()) if field else cannot_tell
    if key := _KEY.fullmatch(value):
        return _about_target(kind, key[1])
    if not re.search("[%'\"`\u2018\u2019\u201c\u201d]", value) and value.isprintable():
        if kind in ("role", "roles"):
            role = value.lower()
            return lambda caller, target: role in caller.roles
        if kind in ("system_scope", "system") and value == "all":
            return lambda caller, target: bool(caller.system_scope)
        if kind in _CALLERS:
            return lambda caller, target: bool(getattr(caller, _CALLERS[kind]) == value)
        if _ABSENT.fullmatch(kind):
            return cannot_tell
    raise ValueError(
        f"uses {word!r}. The checks are role:, rule:, project_id:, tenant_id:, user_id:, field:, "
        "system_scope:all, is_admin:True, @ and !."
    )


def admin_wanted(word: str) -> bool | None:
    """True for `is_admin:True`, False for `is_admin:False`, and None for any other check."""
    kind, _, value = word.lower().partition(":")
    return _TRUTH.get(value) if kind == "is_admin" else None


def _about_target(kind: str, key: str) -> Check:
    if _CALLERS.get(kind) in ("project_id", "user_id") and key in _OWNERS:
        return _owns(_CALLERS[kind], _OWNERS[key])
    if key in _IMAGE_ATTRIBUTES and (kind[0] in "'\"" or kind in ("True", "False")):
        return _target_has(key, kind.strip("'\""))
    return cannot_tell


def _owns(attribute: str, key: str) -> Check:
    return lambda caller, target: getattr(caller, attribute) == target[key] if target.get(key) else None


def _target_has(key: str, value: str) -> Check:
    return lambda caller, target: target[key] == value if target.get(key) else None
