"""Every declared policy, and the operator's overrides of them."""

import logging
from functools import cache
from pathlib import Path

from django.conf import settings
from rules import Predicate, RuleSet

from cloudsite.core.policy import overrides
from cloudsite.core.policy.checks import Target

log = logging.getLogger(__name__)

declared: dict[str, "Policy"] = {}


class Policy:
    """A named permission, with the rule that holds unless the policy file has another.

    `owned` says that a check with no target is about the caller's own things. It goes without saying where
    the default lets a project in. Otherwise such a check is about the cloud, which has no owner.
    """

    def __init__(self, name: str, default: Predicate, help: str, *, owned: bool = False) -> None:
        if name in declared:
            raise ValueError(f"The policy {name} is declared twice.")
        self.name = name
        self.default = default
        self.help = help
        self.owned = owned
        declared[name] = self

    @property
    def refusal(self) -> str:
        return f"Policy doesn't allow {self.name} to be performed."

    @property
    def is_overridden(self) -> bool:
        return self.name in load_overrides()

    def allows(self, caller: object, target: Target) -> bool:
        return bool(load_overrides().get(self.name, self.default).test(caller, target))


def load_overrides() -> RuleSet:
    """The policy file's rules. It is read once; a process must restart to see a change."""
    return _read(settings.POLICY_FILE)


def check_file(path: str) -> overrides.PolicyFile:
    """Read a policy file without putting it in force."""
    return overrides.load(Path(path), {name: policy.default for name, policy in declared.items()})


@cache
def _read(path: str) -> RuleSet:
    if not path:
        return RuleSet()
    loaded = check_file(path)
    for warning in loaded.warnings:
        log.warning("%s", warning)
    return loaded.rules
