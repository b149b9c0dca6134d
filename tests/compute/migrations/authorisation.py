from compute.drivers.simulator import MIGRATION_SECONDS
from tests.kit.authorisation import ADMINS, MEMBERS, scene
from tests.kit.compute import act, record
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
    return {"host": record(server).host}


migration_queues.case("GET /migration-queues", ADMINS)
migration_queues.case("DELETE /migration-queues", ADMINS)
migration_queues.case("GET /migration-queues/{host}", ADMINS)
migration_queues.case("DELETE /migration-queues/{host}", ADMINS)
