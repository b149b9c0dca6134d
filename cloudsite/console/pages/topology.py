"""A picture of one project's networks, and "Can this reach that?"."""

from contextlib import suppress

from cloudsite.console.queries import reaching, server_search, topology
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.core import values
from cloudsite.core.errors import Forbidden
from cloudsite.identity.queries import projects
from cloudsite.network import policies
from cloudsite.network.queries.rules import Traffic

PROTOCOLS = [("udp", "UDP"), ("icmp", "Ping")]


@page("topology", "topology", policies.NETWORK.get)
def frame(visit: Visit) -> Context:
    others = []
    if visit.caller.may(policies.ALL_PROJECTS) and server_search.sees_all(visit.caller):
        with suppress(Forbidden):
            others = [
                (each.id, each.name)
                for each in projects.search(visit.caller)
                if each.id != visit.caller.project_id
            ]
    return {"protocols": PROTOCOLS, "others": others}


@panel("topology", policies.NETWORK.get, every=10)
def picture(visit: Visit) -> Context:
    if not (project_id := visit.get("project") or visit.caller.project_id):
        return {}
    policies.require_reach(visit.caller, project_id)
    return {"topology": topology.of(visit.caller, project_id), "project_id": project_id}


@panel("reach", policies.GET_RULE, every=10)
def reach(visit: Visit) -> Context:
    protocol = values.choice("protocol", visit.get("protocol") or "tcp", ["tcp", *dict(PROTOCOLS)])
    if not (visit.get("from") and visit.get("to") and (visit.get("port") or protocol == "icmp")):
        return {}
    port = None if protocol == "icmp" else values.integer("port", visit.get("port"), 1, 65535)
    traffic = Traffic(protocol, port)
    return {
        "answer": reaching.ask(visit.caller, visit.get("from"), visit.get("to"), traffic),
        "traffic": traffic,
    }
