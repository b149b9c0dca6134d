"""Every declared policy, and the operator's overrides of them."""

from functools import cache
from pathlib import Path

from django.conf import settings
from rules import Predicate, RuleSet

from cloudsite.core.policy import overrides
from cloudsite.core.policy.checks import Target

declared: dict[str, "Policy"] = {}


class Policy:
    def __init__(self, name: str, default: Predicate, help: str) -> None:
        if name in declared:
            raise ValueError(f"The policy {name} is declared twice.")
        self.name = name
        self.default = default
        self.help = help
        declared[name] = self

    @property
    def refusal(self) -> str:
        return f"Policy doesn't allow {self.name} to be performed."

    def allows(self, caller: object, target: Target) -> bool:
        return bool(load_overrides().get(self.name, self.default).test(caller, target))


def load_overrides() -> RuleSet:
    """The policy file's rules. It is read once; a process must restart to see a change."""
    return _read(settings.POLICY_FILE)


@cache
def _read(path: str) -> RuleSet:
    if not path:
        return RuleSet()
    return overrides.read(Path(path), {name: policy.default for name, policy in declared.items()})
