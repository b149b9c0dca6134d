"""Turn a policy file into predicates, and say which of its rules have no effect."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from rules import Predicate, RuleSet

from cloudsite.core.policy import checks, entries, openstack_names, syntax, vocabulary
from cloudsite.core.policy.entries import Entry, LineError
from cloudsite.core.policy.vocabulary import Check

_ONLY_A_REFERENCE = re.compile(r"rule:\S+")
_HAS_A_CHECK = re.compile(r"\w:\S")
_BASE_NAMES = checks.BASE_RULES.keys() | openstack_names.BASE_RULES.keys()
_LONGEST_CHAIN = 20


@dataclass(frozen=True)
class PolicyFile:
    rules: RuleSet
    sources: Mapping[str, Entry]
    """Where each of the rules came from, by its policy's name."""
    warnings: list[str]


def load(path: Path, defaults: Mapping[str, Predicate]) -> PolicyFile:
    """`defaults` has every policy. Raises `ImproperlyConfigured`, with a line for each fault."""
    try:
        compiler = _Compiler(list(entries.read(path.read_bytes())), defaults)
    except (OSError, LineError) as error:
        raise ImproperlyConfigured(f"Cannot use the policy file {path}: {error}") from None
    if faults := sorted(compiler.faults.values(), key=lambda fault: fault.line):
        raise ImproperlyConfigured("\n".join(f"Cannot use the policy file {path}: {each}" for each in faults))
    return PolicyFile(compiler.rules, compiler.sources, [f"{path}: {each}" for each in compiler.warnings()])


def read(path: Path, defaults: Mapping[str, Predicate]) -> RuleSet:
    return load(path, defaults).rules


class _Compiler:
    """Every rule is parsed, but only those that a policy leads to must make sense here."""

    def __init__(self, given: list[Entry], defaults: Mapping[str, Predicate]) -> None:
        self.defaults = defaults
        self.faults: dict[str, LineError] = {}
        self.entries: dict[str, Entry] = {}
        self._parsed: dict[str, syntax.Rule] = {}
        self._unparsed: dict[str, str] = {}
        self._used: dict[str, Check] = {}
        self._unanswerable: dict[str, Entry] = {}
        for entry in given:
            self._parse(entry)
        self.sources = self._sources()
        self.rules = RuleSet()
        for name, entry in self.sources.items():
            self.rules[name] = _predicate(self._named(entry.name, entry, ()), entry.rule)
        self._refuse_repeats(given)

    def warnings(self) -> Iterator[str]:
        if not self.entries:
            yield "it has no rules, so every policy keeps its default."
        idle = [entry for name, entry in self.entries.items() if name not in self._used]
        for entry in idle:
            for near in get_close_matches(entry.name, self.defaults.keys() - self.sources, 1, 0.93):
                yield f"line {entry.line}: {entry.name} is not a Cloudsite policy. Did you mean {near}?"
        for word, entry in self._unanswerable.items():
            yield f"line {entry.line}: Cloudsite cannot evaluate {word} in {entry.name}, so it never grants."
        if base := [
            entry for name, entry in self.entries.items() if name in _BASE_NAMES and name in self._used
        ]:
            yield f"these base rules change only the rules in this file, and no default: {_listed(base)}."
        if idle:
            yield f"these rules have no effect, since no Cloudsite policy is or uses them: {_listed(idle)}."

    def _parse(self, entry: Entry) -> None:
        self.entries.setdefault(entry.name, entry)
        try:
            self._parsed.setdefault(entry.name, syntax.parse(entry.rule))
        except ValueError as error:
            self._unparsed[entry.name] = reason = f"the rule for {entry.name} {error}"
            if _HAS_A_CHECK.search(entry.rule):  # Or it may be a note, as in `"_comment": "Site rules"`.
                self._fault(entry, reason)

    def _sources(self) -> dict[str, Entry]:
        sources: dict[str, Entry] = {}
        for name, entry in self.entries.items():
            # The samples of oslo.policy point an old name at its successors, which changes nothing.
            if not entry.rule.startswith(f"rule:{name}:"):
                policies = openstack_names.OTHER_NAMES.get(name, ())
                sources |= {each: entry for each in policies if entry.rule != f"rule:{each}"}
        return {name: entry for name, entry in (sources | self.entries).items() if name in self.defaults}

    def _refuse_repeats(self, given: Iterable[Entry]) -> None:
        """Joined files may repeat a rule word for word, and samples list an old name's successors."""
        for entry in given:
            first = self.entries[entry.name]
            successors = all(_ONLY_A_REFERENCE.fullmatch(each.rule) for each in (first, entry))
            if entry.rule != first.rule and (entry.name in self._used or not successors):
                self._fault(entry, f"{entry.name} is given twice, here and on line {first.line}. Keep one.")

    def _named(self, name: str, within: Entry, through: tuple[str, ...]) -> Check:
        """`within` is the file's rule that led here, by way of the rules named in `through`."""
        name = self.sources[name].name if name in self.sources else name
        if name in through:
            return self._fault(within, f"{name} refers to itself.")
        if len(through) > _LONGEST_CHAIN:
            return self._fault(within, f"{through[0]} leads through more than {_LONGEST_CHAIN} other rules.")
        if name in self._unparsed:
            return self._fault(self.entries[name], self._unparsed[name])
        if name in self.entries:
            if name not in self._used:
                self._used[name] = self._compile(self._parsed[name], self.entries[name], (*through, name))
            return self._used[name]
        if name in openstack_names.BASE_RULES:
            return self._compile(syntax.parse(openstack_names.BASE_RULES[name]), within, (*through, name))
        if built_in := checks.BASE_RULES.get(name) or self.defaults.get(name):
            return _built_in(built_in)
        return self._fault(within, f"{within.name} refers to rule:{name}, which is not defined.")

    def _compile(self, rule: syntax.Rule, within: Entry, through: tuple[str, ...]) -> Check:
        if isinstance(rule, syntax.Not):
            return _negated(self._compile(rule.part, within, through))
        if isinstance(rule, syntax.Joined):
            parts = [self._compile(part, within, through) for part in rule.parts]
            return _joined(parts, decisive=rule.by == "or")
        if rule.startswith("rule:"):
            return self._named(rule.removeprefix("rule:"), within, through)
        if (wanted := vocabulary.admin_wanted(rule)) is not None:
            defining = "context_is_admin" in through
            admin = _built_in(checks.ADMIN) if defining else self._named("context_is_admin", within, through)
            return admin if wanted else _negated(admin)
        try:
            check = vocabulary.meaning(rule)
        except ValueError as error:
            return self._fault(within, f"the rule for {within.name} {error}")
        if check is vocabulary.cannot_tell:
            self._unanswerable.setdefault(rule, within)
        return check

    def _fault(self, entry: Entry, reason: str) -> Check:
        """Note it and go on, so that one run names every fault."""
        self.faults.setdefault(reason, LineError(entry.line, reason))
        return vocabulary.cannot_tell


def _listed(named: Iterable[Entry]) -> str:
    return ", ".join(f"{entry.name} (line {entry.line})" for entry in named)


def _predicate(check: Check, name: str) -> Predicate:
    # `rules` skips a predicate that answers None, so `role:a and UNKNOWN` would pass if it combined them.
    return Predicate(lambda caller, target: check(caller, target) is True, name=name or "@")


def _negated(check: Check) -> Check:
    return lambda caller, target: None if (answer := check(caller, target)) is None else not answer


def _joined(parts: list[Check], *, decisive: bool) -> Check:
    """One True decides an `or`, and one False an `and`. Short of that, one None leaves it open."""

    def check(caller: Any, target: checks.Target) -> bool | None:
        outcome: bool | None = not decisive
        for part in parts:
            if (answer := part(caller, target)) is decisive:
                return decisive
            if answer is None:
                outcome = None
        return outcome

    return check


def _built_in(predicate: Predicate) -> Check:
    """Its no is uncertain if it would have said yes had the caller been the owner that the target lacks."""

    def check(caller: Any, target: checks.Target) -> bool | None:
        if predicate.test(caller, target):
            return True
        known = {key: value for key, value in target.items() if value}
        return None if predicate.test(caller, {**checks.own_target(caller), **known}) else False

    return check
