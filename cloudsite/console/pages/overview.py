from cloudsite.console import attention
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.identity.queries import users
from compute.policies import cells as cell_policies
from compute.policies import flavors as flavor_policies
from compute.policies import hosts as host_policies
from compute.policies import servers as server_policies
from compute.queries import activity, capacity, cells, host_map

RECENT = 4


@page("", "overview", None)
def overview(visit: Visit) -> Context:
    return {"whole_cloud": visit.caller.may(cell_policies.LIST)}


@panel("attention", server_policies.INDEX, every=5)
def needs_attention(visit: Visit) -> Context:
    caller = visit.caller
    statuses = activity.statuses(caller, all_projects=caller.may(server_policies.INDEX_ALL))
    hosts = host_map.every(caller) if caller.may(host_policies.LIST_DETAIL) else []
    return {
        "concerns": attention.concerns(caller, statuses, hosts),
        "statuses": statuses,
        "servers": statuses.total(),
        "moving": statuses["MIGRATING"],
        "hosts": len(hosts),
        "hosts_up": sum(host.condition is host_map.Condition.UP for host in hosts),
        "hosts_unknown": sum(host.condition is host_map.Condition.UNKNOWN for host in hosts),
    }


@panel("cell-health", cell_policies.LIST)
def cell_health(visit: Visit) -> Context:
    return {"cells": cells.reports(visit.caller)}


@panel("capacity", flavor_policies.CAPACITY, every=10)
def room(visit: Visit) -> Context:
    return {"stocks": capacity.totals(visit.caller), "rooms": capacity.by_flavor(visit.caller)}


@panel("activity", server_policies.LIST_ACTIONS, every=5)
def recent_activity(visit: Visit) -> Context:
    everyone = visit.caller.may(server_policies.INDEX_ALL)
    logged = activity.recent(visit.caller, all_projects=everyone, limit=RECENT)
    return {"logged": logged, "users": users.names(action.user_id for action in logged)}
