from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, PROJECT_READER, Policy

_READERS = ADMIN | PROJECT_READER
_MEMBERS = ADMIN | PROJECT_MEMBER
_SERVERS = "os_compute_api:servers"
_ACTIONS = "os_compute_api:os-instance-actions"
_VOLUMES = "os_compute_api:os-volumes-attachments"

INDEX = Policy(f"{_SERVERS}:index", _READERS, "List servers.")
DETAIL = Policy(f"{_SERVERS}:detail", _READERS, "List servers in detail.")
INDEX_ALL = Policy(f"{_SERVERS}:index:get_all_tenants", ADMIN, "List every project's servers.")
DETAIL_ALL = Policy(f"{_SERVERS}:detail:get_all_tenants", ADMIN, "List every project's servers in detail.")
ALL_FILTERS = Policy(
    f"{_SERVERS}:allow_all_filters", ADMIN, "Filter and sort servers by any key.", owned=True
)
SHOW = Policy(f"{_SERVERS}:show", _READERS, "Show a server.")
EXTRA_SPECS = Policy(
    f"{_SERVERS}:show:flavor-extra-specs", _READERS, "See the extra specs of a server's flavor."
)
EXTENDED_ATTRIBUTES = Policy(
    "os_compute_api:os-extended-server-attributes",
    ADMIN,
    "See a server's host, user data and fault details.",
    owned=True,
)
HOST_STATUS = Policy(f"{_SERVERS}:show:host_status", ADMIN, "See the status of a server's host.", owned=True)

VOLUMES = Policy(f"{_VOLUMES}:index", _READERS, "List a server's volumes.")
SHOW_VOLUME = Policy(f"{_VOLUMES}:show", _READERS, "Show one of a server's volumes.")
ATTACH_VOLUME = Policy(f"{_VOLUMES}:create", _MEMBERS, "Attach a volume to a server.")
UPDATE_VOLUME = Policy(f"{_VOLUMES}:update", _MEMBERS, "Change whether a volume is deleted with its server.")
DETACH_VOLUME = Policy(f"{_VOLUMES}:delete", _MEMBERS, "Detach a volume from a server.")

CREATE = Policy(f"{_SERVERS}:create", _MEMBERS, "Create a server.")
CREATE_ON_NETWORK = Policy(
    f"{_SERVERS}:create:attach_network", _MEMBERS, "Create a server on a named network or port."
)
CREATE_WITH_VOLUME = Policy(f"{_SERVERS}:create:attach_volume", _MEMBERS, "Create a server with volumes.")
CREATE_CELL_DOWN = Policy(
    f"{_SERVERS}:create:cell_down",
    ADMIN,
    "Create a server while the project has some in a down cell.",
    owned=True,
)
FORCED_HOST = Policy(f"{_SERVERS}:create:forced_host", ADMIN, "Create a server on `zone:host`.", owned=True)
REQUESTED_HOST = Policy(
    "compute:servers:create:requested_destination", ADMIN, "Create a server on a named host.", owned=True
)
ZERO_DISK = Policy(
    f"{_SERVERS}:create:zero_disk_flavor", ADMIN, "Create a server whose flavor has no disk size.", owned=True
)

START = Policy(f"{_SERVERS}:start", _MEMBERS, "Start a server.")
STOP = Policy(f"{_SERVERS}:stop", _MEMBERS, "Stop a server.")
REBOOT = Policy(f"{_SERVERS}:reboot", _MEMBERS, "Reboot a server.")
PAUSE = Policy("os_compute_api:os-pause-server:pause", _MEMBERS, "Pause a server.")
UNPAUSE = Policy("os_compute_api:os-pause-server:unpause", _MEMBERS, "Let a paused server run again.")
SUSPEND = Policy("os_compute_api:os-suspend-server:suspend", _MEMBERS, "Suspend a server.")
RESUME = Policy("os_compute_api:os-suspend-server:resume", _MEMBERS, "Resume a suspended server.")
CONSOLE_OUTPUT = Policy("os_compute_api:os-console-output", _MEMBERS, "Read a server's console log.")
DELETE = Policy(f"{_SERVERS}:delete", _MEMBERS, "Delete a server.")
RESTORE = Policy("os_compute_api:os-deferred-delete:restore", _MEMBERS, "Restore a soft-deleted server.")
FORCE_DELETE = Policy("os_compute_api:os-deferred-delete:force", _MEMBERS, "Delete a server for good, now.")
IGNORE_LOCK = Policy("cloudsite:servers:ignore_lock", ADMIN, "Act on a server while it is locked.")

LIST_ACTIONS = Policy(f"{_ACTIONS}:list", _READERS, "List a server's actions.")
SHOW_ACTION = Policy(f"{_ACTIONS}:show", _READERS, "Show one of a server's actions.")
ACTION_EVENTS = Policy(
    f"{_ACTIONS}:events", ADMIN, "See the hosts and errors of an action's events.", owned=True
)
EVENT_DETAILS = Policy(f"{_ACTIONS}:events:details", ADMIN, "See why an action's event failed.", owned=True)
