"""Bare metal: the nodes, and one node. These pages are the operator's; a project uses the API."""

from collections import defaultdict

from baremetal import policies
from baremetal.queries import nodes
from baremetal.states import MOVES, Provision, Verb
from baremetal.store import erasure
from cloudsite.console.pages.node_actions import retry_of
from cloudsite.console.queries import lists
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import called

OPERATOR = policies.NODE_LIST_ALL
_STATES = [
    (lists.TROUBLE, "With a fault"),
    (lists.MAINTENANCE, "In maintenance"),
    *((each.value, each.value.capitalize()) for each in Provision),
]


@page("nodes", "nodes", OPERATOR)
def every_node(visit: Visit) -> Context:
    return {
        "states": _STATES,
        "classes": [
            (name, name)
            for name in sorted({each.resource_class or "" for each in nodes.tally(visit.caller)} - {""})
        ],
    }


@panel("node-classes", OPERATOR)
def classes(visit: Visit) -> Context:
    by_class = defaultdict(list)
    for tally in nodes.tally(visit.caller):
        by_class[tally.resource_class].append(tally)
    rows = [
        (name, sum(each.free for each in found), sum(each.nodes for each in found), found)
        for name, found in by_class.items()
    ]
    return {"classes": rows}


@panel("nodes", OPERATOR)
def table(visit: Visit) -> Context:
    words, state, resource_class = visit.get("q"), visit.get("state"), visit.get("class")
    found = lists.nodes_by_name(visit.caller, words=words, state=state, resource_class=resource_class)
    shown = visit.paginate(found, size=20)
    rows = [(node, "" if node.host else nodes.erasure_warning(node), retry_of(node)) for node in shown]
    for_all = any(warning == erasure.NO_AGENT for _, warning, _ in rows)
    return {"page": shown, "rows": rows, "for_all": for_all, "filtered": words or state or resource_class}


@page("nodes/<id>", "node", OPERATOR)
def one_node(visit: Visit) -> Context:
    return {"title": called(nodes.find(visit.caller, visit.id))}


@panel("node", OPERATOR, every=2)
def details(visit: Visit) -> Context:
    node = nodes.find(visit.caller, visit.id)
    verbs = MOVES.get(node.provision_state, {})
    allowed = [verb for verb in verbs if not node.host or verb in (Verb.MANAGE, Verb.INSPECT)]
    return {
        "node": node,
        "can": {verb.name.lower(): True for verb in allowed},
        "retry": retry_of(node),
        "busy": "It is busy with other work." if node.locked_by else "",
        "ports": list(lists.node_ports(visit.caller, node)),
        "bmc": node.driver_info.get(f"{node.driver}_address"),
        **nodes.disks_of([node.pk])[node.pk],
    }
