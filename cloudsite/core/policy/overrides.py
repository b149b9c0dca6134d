"""Read a policy file: a YAML or JSON mapping of policy names to rules in OpenStack's syntax."""

import re
from collections import deque
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from pathlib import Path

import yaml
from django.core.exceptions import ImproperlyConfigured
from rules import Predicate, RuleSet

from cloudsite.core.policy import checks

_WORD = re.compile(r"[()]|(?:%\([^()\s]*\)s|[^\s()])+")
_TARGET_KEY = re.compile(r"%\(([\w.]+)\)s")
_FIXED: dict[str, Predicate] = {
    "project_id:%(network:project_id)s": checks.matches("project_id", "network:project_id"),
    "@": checks.ANYONE,
    "!": checks.NOBODY,
    "is_admin:true": checks.ADMIN,
    "system_scope:all": checks.SYSTEM_SCOPE,
}


def read(path: Path, defaults: Mapping[str, Predicate]) -> RuleSet:
    try:
        return _compile(_load(path), defaults)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise ImproperlyConfigured(f"Cannot use the policy file {path}: {error}") from None


def _load(path: Path) -> dict[str, str]:
    texts = yaml.safe_load(path.read_bytes()) or {}
    if not isinstance(texts, dict):
        raise ValueError("it must map policy names to rules.")
    for name, text in texts.items():
        if not isinstance(name, str) or not isinstance(text, str):
            raise ValueError(f"the rule for {name} must be a quoted string.")
    return texts


def _compile(texts: Mapping[str, str], defaults: Mapping[str, Predicate]) -> RuleSet:
    built_in = {**checks.BASE_RULES, **defaults}
    referred: set[str] = set()

    def resolve(name: str, through: tuple[str, ...]) -> Predicate:
        if name in through:
            raise ValueError(f"{name} refers to itself.")
        if through:
            referred.add(name)
        if name in texts:
            return _Parser(name, texts[name], lambda other: resolve(other, (*through, name))).rule()
        if name not in built_in:
            raise ValueError(f"{through[-1]} refers to rule:{name}, which is not defined.")
        return built_in[name]

    rules = RuleSet({name: resolve(name, ()) for name in texts})
    # A misspelt name would otherwise leave the default in force, with the operator believing it changed.
    for name in texts.keys() - defaults.keys() - referred:
        hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, defaults, 1, 0.8))
        raise ValueError(f"{name} is not a Cloudsite policy, and no rule in the file refers to it.{hint}")
    return rules


class _Parser:
    """`or` binds loosest, then `and`, then `not`. An empty rule allows anyone."""

    def __init__(self, name: str, text: str, resolve: Callable[[str], Predicate]) -> None:
        self.name = name
        self.words = deque(_WORD.findall(text) or ["@"])
        self.resolve = resolve

    def rule(self) -> Predicate:
        rule = self._any()
        if self.words:
            raise ValueError(f"the rule for {self.name} has an unexpected {self.words[0]!r}.")
        return rule

    def _any(self) -> Predicate:
        rule = self._all()
        while self._takes("or"):
            rule |= self._all()
        return rule

    def _all(self) -> Predicate:
        rule = self._one()
        while self._takes("and"):
            rule &= self._one()
        return rule

    def _one(self) -> Predicate:
        if self._takes("not"):
            return ~self._one()
        if self._takes("("):
            rule = self._any()
            if not self._takes(")"):
                raise ValueError(f"the rule for {self.name} lacks a closing bracket.")
            return rule
        if not self.words:
            raise ValueError(f"the rule for {self.name} ends too early.")
        return self._check(self.words.popleft())

    def _takes(self, word: str) -> bool:
        if self.words and self.words[0].lower() == word:
            return bool(self.words.popleft())
        return False

    def _check(self, word: str) -> Predicate:
        kind, _, value = word.partition(":")
        if word.lower() in _FIXED:
            return _FIXED[word.lower()]
        if kind == "role" and value:
            return checks.has_role(value.lower())
        if kind == "rule" and value:
            return self.resolve(value)
        if kind in ("project_id", "user_id") and value:
            if key := _TARGET_KEY.fullmatch(value):
                # A target has one owner, whatever the service calls it: `node.owner`, `target.user.id`.
                return checks.matches(kind, "user_id" if "user" in key[1] else "project_id")
            if "%" not in value:  # Or it is a mistyped key, which no id would ever equal.
                return Predicate(lambda caller: getattr(caller, kind) == value, name=word)
        raise ValueError(
            f"the rule for {self.name} uses {word!r}. The checks are role:, rule:, project_id:, user_id:, "
            "system_scope:all, is_admin:True, @ and !."
        )
