"""Every version of the Compute API, named for what it changes."""

from cloudsite.core.microversions import Microversions

VERSIONS = Microversions("compute", legacy_header="X-OpenStack-Nova-API-Version")
_add = VERSIONS.add

BASE = _add("2.1", "The first version.")
KEYPAIR_TYPES = _add(
    "2.2", "Keypairs have a type, ssh or x509; creating one answers 201 and deleting one 204."
)
EXTENDED_SERVER_ATTRIBUTES = _add(
    "2.3", "Admins see a server's reservation, launch index, hostname, boot images and user data."
)
RESERVED_FIXED_IPS = _add("2.4", "Fixed IPs show whether they are reserved.")
IP6_FILTER = _add("2.5", "Anyone may filter servers by `ip6`.")
REMOTE_CONSOLES = _add("2.6", "One route creates every kind of remote console.")
PRIVATE_FLAVOR_ACCESS = _add("2.7", "Access can be granted only to a flavor that is not public.")
MKS_CONSOLES = _add("2.8", "Remote consoles may use the MKS protocol.")
LOCKED_ATTRIBUTE = _add("2.9", "A server shows whether it is `locked`.")
KEYPAIRS_OF_OTHER_USERS = _add("2.10", "Admins manage another user's keypairs with `user_id`.")
FORCED_DOWN = _add("2.11", "A service can be forced down.")
VIRTUAL_INTERFACE_NETWORKS = _add("2.12", "Virtual interfaces show their network.")
SERVER_GROUP_OWNERS = _add("2.13", "Server groups show their project and user.")
EVACUATE_DETECTS_STORAGE = _add("2.14", "Evacuation no longer takes `onSharedStorage` or returns a password.")
SOFT_AFFINITY = _add("2.15", "Server groups may have soft affinity or soft anti-affinity.")
HOST_STATUS = _add("2.16", "Admins see a server's `host_status`.")
CRASH_DUMP = _add("2.17", "A crash dump can be triggered in a server.")
OPTIONAL_PROJECT_IN_URL = _add("2.18", "URLs need no project id.")
SERVER_DESCRIPTION = _add("2.19", "Servers have a description.")
VOLUMES_WHILE_SHELVED = _add("2.20", "Volumes can be attached to a shelved server and detached from it.")
DELETED_SERVER_ACTIONS = _add("2.21", "A deleted server's action log can still be read.")
FORCE_COMPLETE_MIGRATION = _add("2.22", "A live migration can be forced to complete.")
SERVER_MIGRATIONS = _add(
    "2.23", "A server's live migrations can be listed and shown; migrations show their type and links."
)
ABORT_LIVE_MIGRATION = _add("2.24", "A running live migration can be aborted.")
AUTO_BLOCK_MIGRATION = _add("2.25", "`block_migration` may be `auto`, and `disk_over_commit` is gone.")
SERVER_TAGS = _add("2.26", "Servers have tags, and can be filtered by them.")
STANDARD_VERSION_HEADER = _add(
    "2.27", "`OpenStack-API-Version` selects the version, as the older header does."
)
CPU_INFO_OBJECT = _add("2.28", "A hypervisor's `cpu_info` is an object, not a string of JSON.")
FORCE_EVACUATE = _add("2.29", "Evacuation checks a named host with the scheduler, unless `force` is given.")
FORCE_LIVE_MIGRATE = _add(
    "2.30", "Live migration checks a named host with the scheduler, unless `force` is given."
)
CONSOLE_TOKENS_FOR_ALL = _add("2.31", "The token of any kind of console can be looked up.")
DEVICE_TAGS = _add("2.32", "Networks and block devices can be tagged at boot.")
HYPERVISOR_PAGING = _add("2.33", "Hypervisors are listed in pages.")
ASYNC_LIVE_MIGRATION_CHECKS = _add("2.34", "A live migration's checks run after the request is answered.")
KEYPAIR_PAGING = _add("2.35", "Keypairs are listed in pages.")
NO_PROXY_APIS = _add(
    "2.36", "The proxies to images, networks and volumes are gone, and so are network quotas."
)
AUTO_NETWORKS = _add("2.37", "A boot must give `networks`, which may be `auto` or `none`.")
STRICT_STATUS_FILTER = _add("2.38", "Filtering servers by an unknown status is an error.")
NO_IMAGE_METADATA_PROXY = _add("2.39", "The proxy to image metadata is gone, and so is its limit.")
USAGE_PAGING = _add("2.40", "Tenant usage is listed in pages.")
AGGREGATE_UUIDS = _add("2.41", "Aggregates show their UUID.")
DEVICE_TAGS_RESTORED = _add("2.42", "Device tags, lost by mistake at 2.33 and 2.37, are back.")
NO_HOSTS_API = _add("2.43", "`os-hosts` is gone.")
NO_ADDRESS_ACTIONS = _add(
    "2.44", "The actions on fixed and floating IPs are gone, and so are virtual interfaces."
)
IMAGE_ID_IN_BODY = _add("2.45", "A snapshot or backup returns its image's id in the body, not in `Location`.")
GLOBAL_REQUEST_ID = _add("2.46", "Replies carry `X-OpenStack-Request-Id`.")
EMBEDDED_FLAVOR = _add("2.47", "A server shows its flavor's values, not a link to it.")
STANDARD_DIAGNOSTICS = _add("2.48", "Server diagnostics have one format for all drivers.")
TAGGED_ATTACHMENTS = _add("2.49", "Interfaces and volumes can be tagged as they are attached.")
SERVER_GROUP_QUOTA_CLASSES = _add("2.50", "Quota classes show the server group quotas, and no network ones.")
ACTION_EVENTS_FOR_OWNERS = _add(
    "2.51", "A server's owner sees the events of its actions, without tracebacks."
)
TAGS_AT_BOOT = _add("2.52", "A server can be given tags as it is created.")
SERVICE_UUIDS = _add(
    "2.53",
    "Services and hypervisors are known by UUID; one PUT changes a service, and filters replace searches.",
)
REBUILD_KEYPAIR = _add("2.54", "A rebuild can change the server's keypair.")
FLAVOR_DESCRIPTION = _add("2.55", "Flavors have a description, which can be changed.")
COLD_MIGRATE_TO_HOST = _add("2.56", "A cold migration can name its destination.")
NO_PERSONALITY = _add("2.57", "File injection and its quotas are gone; a rebuild can change the user data.")
ACTION_PAGING = _add("2.58", "The action log is listed in pages, and can be filtered by `changes-since`.")
MIGRATION_PAGING = _add(
    "2.59", "Migrations show their UUID, are listed in pages, and can be filtered by `changes-since`."
)
MULTIATTACH = _add("2.60", "A volume can be attached to several servers.")
FLAVOR_EXTRA_SPECS = _add("2.61", "Flavors show their extra specs.")
ACTION_EVENT_HOSTS = _add("2.62", "An action's events show their host to admins, and its hash to owners.")
TRUSTED_CERTIFICATES = _add("2.63", "A server can name the certificates that its image must be signed with.")
SERVER_GROUP_RULES = _add("2.64", "A server group has one `policy`, with `rules`.")
ABORT_QUEUED_MIGRATION = _add("2.65", "A live migration can be aborted while it is queued or preparing.")
CHANGES_BEFORE = _add("2.66", "Servers, actions and migrations can be filtered by `changes-before`.")
VOLUME_TYPE_AT_BOOT = _add("2.67", "A block device can name its volume type.")
NO_FORCED_MOVES = _add("2.68", "Live migration and evacuation no longer take `force`.")
PARTIAL_RECORDS = _add(
    "2.69", "Servers and services in a down cell are shown in part, with the status UNKNOWN."
)
DEVICE_TAGS_SHOWN = _add("2.70", "Attached interfaces and volumes show their tag.")
SERVER_GROUPS_SHOWN = _add("2.71", "A server shows its `server_groups`.")
PORT_RESOURCE_REQUESTS = _add("2.72", "A server can boot with ports that need resources.")
LOCKED_REASON = _add("2.73", "A lock has a reason; servers can be filtered and sorted by `locked`.")
REQUESTED_HOST = _add("2.74", "A boot can name its `host` or `hypervisor_hostname`.")
STRICT_QUERIES = _add(
    "2.75", "Unknown query parameters are refused; no swap reads 0; update and rebuild show the whole server."
)
POWER_UPDATE_EVENT = _add("2.76", "An outside service can report a change in a server's power.")
UNSHELVE_TO_ZONE = _add("2.77", "Unshelving can name an availability zone.")
SERVER_TOPOLOGY = _add("2.78", "A server's NUMA topology can be shown.")
DELETE_ON_TERMINATION = _add("2.79", "A volume attachment says whether the volume goes with the server.")
MIGRATION_OWNERS = _add("2.80", "Migrations show their project and user, and can be filtered by them.")
IMAGE_CACHING = _add("2.81", "Images can be cached on an aggregate's hosts.")
ACCELERATOR_EVENT = _add("2.82", "An outside service can report that an accelerator is bound.")
MORE_MEMBER_FILTERS = _add(
    "2.83", "Members may use more of the server filters, such as zone, keypair and state."
)
ACTION_EVENT_DETAILS = _add("2.84", "A failed event shows its `details`.")
UPDATE_VOLUME_ATTACHMENT = _add("2.85", "A volume attachment's `delete_on_termination` can be changed.")
VALIDATED_EXTRA_SPECS = _add("2.86", "Extra specs in a known namespace are checked.")
RESCUE_VOLUME_BACKED = _add("2.87", "A server that boots from a volume can be rescued.")
LEAN_HYPERVISORS = _add(
    "2.88", "Hypervisors show their uptime and leave resources to placement; statistics are gone."
)
ATTACHMENT_IDS = _add("2.89", "Volume attachments show `attachment_id` and `bdm_uuid`.")
SERVER_HOSTNAME = _add("2.90", "A server's `hostname` can be set, and its owner sees it.")
UNSHELVE_TO_HOST = _add("2.91", "Unshelving can name a host, or release the server from its zone.")
IMPORTED_KEYPAIRS_ONLY = _add(
    "2.92", "Keypairs are no longer generated; their names may contain `@` and `.`."
)
REBUILD_VOLUME_BACKED = _add("2.93", "A server that boots from a volume can be rebuilt.")
FQDN_HOSTNAME = _add("2.94", "A server's `hostname` may be a fully qualified name.")
EVACUATE_TO_STOPPED = _add("2.95", "An evacuated server is left stopped.")
PINNED_ZONE = _add("2.96", "A server shows its `pinned_availability_zone`.")
