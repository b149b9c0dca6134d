"""Provider trees, their consumers, and "Would this fit?"."""

import re
from dataclasses import asdict, replace

from cloudsite.console.dialogs import listed
from cloudsite.console.funnel import Funnel
from cloudsite.console.queries import matching, names
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.core.errors import BadRequest
from cloudsite.identity.queries import projects
from compute import hardware, scheduler
from compute.models import EmbeddedFlavor, RequestSpec
from compute.queries import flavors, hosts
from compute.scheduler.requests import not_on
from compute.store import eligibility
from placement import policies
from placement import service as placement
from placement.queries import allocations, candidates, providers

_AMOUNT = re.compile(r"([A-Z0-9_]+)[:=]([1-9][0-9]{0,8})")


@page("providers", "providers", policies.LIST_PROVIDERS)
def every_provider(visit: Visit) -> Context:
    sizes = flavors.search(visit.caller, flavors.FlavorSearch(is_public=None))
    return {"flavors": [(each.flavorid, each.name) for each in sorted(sizes, key=lambda f: f.memory_mb)]}


@panel("fit", policies.LIST_CANDIDATES, every=10)
def would_it_fit(visit: Visit) -> Context:
    request = _request(visit)
    if request is None:
        return {}
    # Only what was typed must exist. The scheduler forbids a trait that is made when a host first goes down.
    candidates.check(replace(request, root_traits=placement.Filter()))
    closed = eligibility.closed_cells()
    shut_out = [str(each.uuid) for each in hosts.mappings() if each.cell in closed] if closed else []
    why = (
        f"were in a cell that takes no servers: {', '.join(f'{cell} {why}' for cell, why in closed.items())}"
    )
    wording = {
        "excluded": why,
        "outside the asked aggregates": "were in no aggregate that the flavor asks for",
    }
    return {"funnel": Funnel.of(placement.explain(not_on(request, shut_out)), wording)}


@panel("providers", policies.LIST_PROVIDERS, every=5)
def trees(visit: Visit) -> Context:
    words = visit.get("q")
    every = providers.matching(visit.caller, providers.Wanted(placement.Group()))
    found = dict.fromkeys(tree for each, tree in every if matching.fits(words, each.name, each.uuid))
    shown = visit.paginate(list(found), size=25)
    return {"page": shown, "rows": [row for tree in shown for row in _outline(tree)]}


@page("providers/<id>", "provider", policies.SHOW_PROVIDER)
def one_provider(visit: Visit) -> Context:
    return {"title": providers.with_tree(visit.caller, visit.id)[0].name}


@panel("provider", policies.SHOW_PROVIDER, every=5)
def details(visit: Visit) -> Context:
    provider, tree = providers.with_tree(visit.caller, visit.id)
    rows = _outline(tree) if len(tree.members) > 1 else []
    return {"provider": provider, "stocks": provider.stock, "traits": sorted(provider.traits), "rows": rows}


@panel("consumers", policies.LIST_PROVIDER_ALLOCATIONS, every=5)
def consumers(visit: Visit) -> Context:
    caller = visit.caller
    shown = visit.paginate(sorted(allocations.on_provider(caller, visit.id)[1].items()))
    ids = [uuid for uuid, _ in shown]
    owners = {uuid: holding.owner for uuid, holding in allocations.of_consumers(caller, ids).items()}
    servers = names.of_servers(caller, ids)
    return {
        "page": shown,
        "rows": [(uuid, servers.get(uuid), share, owners.get(uuid)) for uuid, share in shown],
        "projects": projects.names(owner.project_id for owner in owners.values() if owner),
    }


def _request(visit: Visit) -> placement.Request | None:
    """As the scheduler would ask it. What is typed is laid over the flavor, as extra specs are."""
    specs = {}
    for word in _words(visit.get("resources")):
        if not (match := _AMOUNT.fullmatch(word)):
            raise BadRequest(f"{word[:64]} is not an amount. Write it like VCPU:4 or MEMORY_MB:8192.")
        specs[f"resources:{match[1]}"] = match[2]
    if not specs and not visit.get("flavor"):
        return None
    size = EmbeddedFlavor("", "asked for", 0, 0, 0)
    if visit.get("flavor"):
        size = EmbeddedFlavor.of(flavors.find(visit.caller, visit.get("flavor")))
    for word in _words(visit.get("traits")):
        key, wanted = f"trait:{word.removeprefix('!')}", "forbidden" if word.startswith("!") else "required"
        if specs.setdefault(key, size.extra_specs.get(key, wanted)) != wanted:
            by = "the flavor and these traits" if key in size.extra_specs else "these traits"
            raise BadRequest(f"No host can fit: {by} both require and forbid {word.removeprefix('!')[:255]}.")
    spec = RequestSpec(flavor=asdict(size) | {"extra_specs": size.extra_specs | specs})
    spec.machine = hardware.dump(hardware.plainest_machine_for(size.vcpus, size.extra_specs))
    return scheduler.request_for(spec)


def _words(typed: str) -> list[str]:
    return listed(typed.upper())


def _outline(tree: placement.Tree) -> list[tuple[placement.Provider, range]]:
    """Each provider under its parent, with one step for each level."""
    rows, waiting = [], [(tree.root, 0)]
    while waiting:
        provider, depth = waiting.pop()
        rows.append((provider, range(depth)))
        waiting += [
            (each, depth + 1) for each in reversed(tree.members.values()) if each.parent == provider.uuid
        ]
    return rows
