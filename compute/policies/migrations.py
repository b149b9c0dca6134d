from cloudsite.core.policy import ADMIN, Policy

LIST_ALL = Policy("os_compute_api:os-migrations:index", ADMIN, "List the migrations of all servers.")
MIGRATE_LIVE = Policy(
    "os_compute_api:os-migrate-server:migrate_live", ADMIN, "Live-migrate a server.", owned=True
)

_OF_SERVER = "os_compute_api:servers:migrations"

LIST = Policy(f"{_OF_SERVER}:index", ADMIN, "List a server's live migrations in progress.")
SHOW = Policy(f"{_OF_SERVER}:show", ADMIN, "Show a server's live migration in progress.")
ABORT = Policy(f"{_OF_SERVER}:delete", ADMIN, "Abort a live migration.", owned=True)
FORCE_COMPLETE = Policy(
    f"{_OF_SERVER}:force_complete", ADMIN, "Force a live migration to complete.", owned=True
)

SHOW_QUEUES = Policy("cloudsite:migration_queues:show", ADMIN, "See each host's queue of live migrations.")
ABORT_QUEUED = Policy("cloudsite:migration_queues:abort", ADMIN, "Abort all queued live migrations.")
SHOW_DRAIN = Policy("cloudsite:hosts:drain:show", ADMIN, "Preview a host's drain, and follow one.")
DRAIN = Policy("cloudsite:hosts:drain", ADMIN, "Drain a host, cancel its drain, and restore it.")
