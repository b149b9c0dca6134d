"""A policy as a filter on rows, so that a list holds just what could be shown one by one."""

from collections.abc import Mapping
from functools import reduce
from itertools import product
from operator import or_

from django.db.models import Q

from cloudsite.core.policy.caller import Caller
from cloudsite.core.policy.registry import Policy

Cases = Mapping[str | None, Q]
"""Each value that one key of a target can have, and the rows that have it."""

_ANOTHER_PROJECT = "another project"


def permitted(caller: Caller, policy: Policy, keys: Mapping[str, Cases]) -> Q | None:
    """The rows that the policy allows, found by asking it about each kind of row. None if it allows none."""
    allowed = [
        Q(*(rows for _, rows in kind))
        for kind in product(*(cases.items() for cases in keys.values()))
        if caller.may(policy, **{key: value for key, (value, _) in zip(keys, kind, strict=True)})
    ]
    return reduce(or_, allowed) if allowed else None


def owners(caller: Caller, column: str) -> Cases:
    """A check can tell only the caller's project, another, and none."""
    ownerless = Q((f"{column}__isnull", True))
    if caller.project_id is None:
        return {_ANOTHER_PROJECT: ~ownerless, None: ownerless}
    own = Q((column, caller.project_id))
    return {caller.project_id: own, _ANOTHER_PROJECT: ~own & ~ownerless, None: ownerless}


def flags(column: str) -> Cases:
    return {str(value): Q((column, value)) for value in (True, False)}
