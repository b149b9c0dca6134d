from compute.actions import drains
from compute.drivers.simulator import MIGRATION_SECONDS
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, READERS, scene
from tests.kit.compute import act, compute, record
from tests.kit.migrations import advance, migrate

ONE = "/servers/{server_id}"


@scene("/compute/v2.1", version="compute 2.96")
def migrations(admin, member, boot, set_option):
    set_option(MIGRATION_SECONDS, 3600)
    moving, idle, paused = (boot(member) for _ in range(3))
    act(member, paused, "pause")
    migration = migrate(admin, moving)
    advance()
    return {"server_id": moving, "migration_id": migration.pk, "idle": idle, "paused": paused}


LIVE = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
MIGRATION = f"{ONE}/migrations/{{migration_id}}"

migrations.case("GET /os-migrations?instance_uuid={server_id}&limit=5&changes-since=2020-01-01", ADMINS)
migrations.case(f"POST {ONE}/action", MEMBERS, {"pause": None}, hidden="stranger", server_id="{idle}")
migrations.case(f"POST {ONE}/action", MEMBERS, {"unpause": None}, hidden="stranger", server_id="{paused}")
migrations.case(f"POST {ONE}/action", ADMINS, LIVE, hidden="stranger", server_id="{idle}")
migrations.case(f"GET {ONE}/migrations", ADMINS, hidden="stranger")
migrations.case(f"GET {MIGRATION}", ADMINS, hidden="stranger")
migrations.case(f"DELETE {MIGRATION}", ADMINS, hidden="stranger")
migrations.case(f"POST {MIGRATION}/action", ADMINS, {"force_complete": None}, hidden="stranger")


@scene("/cloudsite/v1")
def migration_queues(admin, member, boot):
    server = boot(member)
    migrate(admin, server)
    host = record(server).host
    drains.drain(admin.caller, host)
    return {"host": host, "name": host}


migration_queues.case("GET /migration-queues", ADMINS)
migration_queues.case("DELETE /migration-queues", ADMINS)
migration_queues.case("GET /migration-queues/{host}", ADMINS)
migration_queues.case("DELETE /migration-queues/{host}", ADMINS)
migration_queues.case("GET /hosts/{name}/drain", ADMINS)
migration_queues.case("POST /hosts/{name}/drain", ADMINS, {"drain": {"reason": "New firmware"}})
migration_queues.case("DELETE /hosts/{name}/drain", ADMINS)
migration_queues.case("GET /hosts/{name}/drain/plan", ADMINS)
migration_queues.case("POST /hosts/{name}/restore", ADMINS)

GROUP = {"server_group": {"name": "web", "policy": "anti-affinity", "rules": {"max_server_per_host": 2}}}


@scene("/compute/v2.1", version="compute 2.96")
def server_groups(member):
    return {"group_id": compute(member).post("/os-server-groups", GROUP).json()["server_group"]["id"]}


server_groups.case("GET /os-server-groups?limit=5&offset=0", EVERYONE)
server_groups.case("GET /os-server-groups?all_projects=true", ADMINS)
server_groups.case("POST /os-server-groups", "admin member stranger", GROUP)
server_groups.case("GET /os-server-groups/{group_id}", READERS, hidden="stranger")
server_groups.case("DELETE /os-server-groups/{group_id}", MEMBERS, hidden="stranger")
