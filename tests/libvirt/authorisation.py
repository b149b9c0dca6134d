from tests.kit.authorisation import ADMINS, MEMBERS, scene
from tests.kit.compute import act


@scene("/cloudsite/v1")
def native_hosts(hosts):
    return {"name": "cell1-host1"}


native_hosts.case("GET /hosts", ADMINS)
native_hosts.case("GET /hosts/{name}", ADMINS)
native_hosts.case("PATCH /hosts/{name}", ADMINS, {"host": {"migration_address": "192.0.2.7", "node": None}})


@scene("/compute/v2.1", version="compute 2.96")
def guests(member, boot):
    server, suspended = boot(member), boot(member)
    act(member, suspended, "suspend")
    return {"server_id": server, "suspended": suspended}


ACTION = "POST /servers/{server_id}/action"
guests.case(ACTION, MEMBERS, {"os-getConsoleOutput": {"length": 5}}, hidden="stranger")
guests.case(ACTION, MEMBERS, {"suspend": None}, hidden="stranger")
guests.case(ACTION, MEMBERS, {"resume": None}, hidden="stranger", server_id="{suspended}")
