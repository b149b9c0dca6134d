"""Reads the query language of candidates and provider lists into a solver's request."""

import re
from collections.abc import Iterable

from django.http import QueryDict

from cloudsite.core.errors import BadRequest
from cloudsite.core.http import Version
from cloudsite.core.values import looks_like_uuid
from placement import versions
from placement.api.base import canonical
from placement.errors import BadQueryValue, DuplicateQueryKey, MissingQueryValue
from placement.solver.request import UNNAMED, Filter, Group, Request

_GROUP_KEY = re.compile("(resources|required|member_of|in_tree)(.*)", re.DOTALL)
_AMOUNT = re.compile("-?[0-9]{1,15}")
_INVALID = "Invalid query string parameters"


def request_from(query: QueryDict, version: Version) -> Request:
    suffixes = dict.fromkeys(match[2] for key in query if (match := _GROUP_KEY.fullmatch(key)))
    groups = {suffix: group_from(query, version, suffix) for suffix in suffixes}
    subtrees = tuple(_subtree(text) for text in query.getlist("same_subtree"))
    if version >= versions.SAME_SUBTREE:
        _check_subtrees(groups, subtrees)
    else:
        _check_all_have_resources(groups, query)
    for suffix, group in groups.items():
        _check_consistent(group.traits, f"required{suffix}")
    if len(groups.keys() - {UNNAMED}) > 1 and "group_policy" not in query:
        raise BadRequest(
            'The "group_policy" parameter is required when specifying more than one "resources{N}" parameter.'
        )
    return Request(
        groups,
        isolate=query.getlist("group_policy")[:1] == ["isolate"],
        root_traits=_root_traits(query),
        same_subtree=subtrees,
        nested=version >= versions.NESTED_CANDIDATES,
    )


def group_from(query: QueryDict, version: Version, suffix: str = UNNAMED) -> Group:
    resources, in_tree = _once(query, f"resources{suffix}"), _once(query, f"in_tree{suffix}")
    if in_tree is not None and not looks_like_uuid(in_tree.strip()):
        raise BadRequest(f"{_INVALID}: Expected 'in_tree' parameter to be a format of uuid. Got: {in_tree}")
    required = query.getlist(f"required{suffix}")
    return Group(
        {} if resources is None else _resources(resources),
        # Before it could be repeated, the last one counted.
        _traits(required if version >= versions.ANY_TRAITS else required[-1:], version),
        _aggregates(query.getlist(f"member_of{suffix}"), version),
        in_tree and canonical(in_tree.strip()),
    )


def _once(query: QueryDict, key: str) -> str | None:
    if len(query.getlist(key)) > 1:
        raise DuplicateQueryKey(f"Query parameter '{key}' may be specified only once.")
    return query.get(key)


def _resources(text: str) -> dict[str, int]:
    resources = {}
    for item in text.split(","):
        if item.count(":") != 1:
            raise BadRequest(
                "Badly formed resources parameter. Expected resources query string parameter in form: "
                f"?resources=VCPU:2,MEMORY_MB:1024. Got: {item if text.strip() else 'empty string'}."
            )
        name, amount = item.split(":")
        if not _AMOUNT.fullmatch(amount.strip()):
            raise BadRequest(f"Requested resource {name} expected positive integer amount. Got: {amount}.")
        if int(amount) < 1:
            raise BadRequest(f"Requested resource {name} requires amount >= 1. Got: {amount}.")
        if name in resources:
            raise BadQueryValue(f"Requested resource {name} is named twice. Give its total once.")
        resources[name] = int(amount)
    return resources


def _traits(texts: Iterable[str], version: Version) -> Filter:
    choices: list[frozenset[str]] = []
    forbidden = set()
    may_forbid = version >= versions.FORBIDDEN_TRAITS
    for text in texts:
        any_of = text.startswith("in:")
        if any_of and version < versions.ANY_TRAITS:
            raise BadRequest(
                f"{_INVALID}: The format 'in:HW_CPU_X86_VMX,CUSTOM_MAGIC' only supported since "
                f"microversion {versions.ANY_TRAITS}. Got: {text}"
            )
        names = [name.strip() for name in text.removeprefix("in:").split(",")]
        negated = [name[1:] for name in names if name.startswith("!")]
        if not all(names + negated) or (negated and not may_forbid):
            raise BadRequest(
                f"{_INVALID}: Expected 'required' parameter value of the form: "
                f"HW_CPU_X86_VMX,{'!' * may_forbid}CUSTOM_MAGIC. Got: {text}"
            )
        if any_of and negated:
            raise BadRequest(f"{_INVALID}: A trait cannot be forbidden inside 'in:'. Got: {text}")
        forbidden.update(negated)
        wanted = [name for name in names if not name.startswith("!")]
        choices += [frozenset(wanted)] if any_of else [frozenset([name]) for name in wanted]
    return Filter(tuple(choices), frozenset(forbidden))


def _aggregates(texts: list[str], version: Version) -> Filter:
    if len(texts) > 1 and version < versions.REPEATED_MEMBER_OF:
        raise BadRequest(
            f"Multiple member_of parameters are not supported before {versions.REPEATED_MEMBER_OF}."
        )
    choices = []
    forbidden: set[str] = set()
    for text in texts:
        negated, listed = text.startswith("!"), text.removeprefix("!")
        if negated and version < versions.FORBIDDEN_AGGREGATES:
            raise BadRequest(
                "Forbidden member_of parameters are not supported in the specified microversion."
            )
        if "," in listed and not listed.startswith("in:"):
            raise BadRequest(
                "Multiple values for 'member_of' must be prefixed with the 'in:' or '!in:' keyword "
                f"using the valid microversion. Got: {text}"
            )
        uuids = listed.removeprefix("in:").split(",")
        if not all(map(looks_like_uuid, uuids)):
            raise BadRequest(
                f"{_INVALID}: Expected 'member_of' parameter to contain valid UUID(s). Got: {text}"
            )
        if negated:
            forbidden.update(map(canonical, uuids))
        else:
            choices.append(frozenset(map(canonical, uuids)))
    return Filter(tuple(choices), frozenset(forbidden))


def _root_traits(query: QueryDict) -> Filter:
    text = _once(query, "root_required")
    traits = _traits([] if text is None else [text], versions.ROOT_REQUIRED)
    _check_consistent(traits, "root_required")
    return traits


def _check_consistent(traits: Filter, key: str) -> None:
    if hopeless := sorted(
        {name for choice in traits.any_of_each if choice <= traits.forbidden for name in choice}
    ):
        raise BadQueryValue(
            f"Conflicting required and forbidden traits found in {key}: {', '.join(hopeless)}"
        )


def _subtree(text: str) -> frozenset[str]:
    suffixes = frozenset(suffix.strip() for suffix in text.split(","))
    if UNNAMED in suffixes:
        raise BadQueryValue("Empty string (unsuffixed group) can not be specified in `same_subtree`.")
    return suffixes


def _check_subtrees(groups: dict[str, Group], subtrees: Iterable[frozenset[str]]) -> None:
    if not any(group.resources for group in groups.values()):
        raise MissingQueryValue("There must be at least one resources or resources[$S] parameter.")
    placed = frozenset().union(*subtrees)
    if adrift := sorted({name for name, group in groups.items() if not group.resources} - placed):
        raise BadQueryValue(
            "Resourceless suffixed group request should be specified in `same_subtree` query param: "
            f"bad group(s) - {adrift}."
        )
    if unknown := sorted(placed - groups.keys()):
        raise BadQueryValue(
            f"Real suffixes should be specified in `same_subtree`: {unknown} not found in {sorted(groups)}."
        )


def _check_all_have_resources(groups: dict[str, Group], query: QueryDict) -> None:
    empty = sorted(suffix for suffix, group in groups.items() if not group.resources)
    for key, noun in (("required", "traits"), ("member_of", "member_of")):
        if orphans := [f"{key}{suffix}" for suffix in empty if f"{key}{suffix}" in query]:
            raise BadRequest(
                f"All {noun} parameters must be associated with resources. "
                f"Found the following orphaned {noun} keys: {', '.join(orphans)}"
            )
    if empty:
        raise BadRequest("All request groups must specify resources.")
    if not groups:
        raise BadRequest("At least one request group (`resources` or `resources{$S}`) is required.")
