"""What may be done to a server beyond creating it, deleting it and changing its power."""

from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, PROJECT_READER, Policy

_READERS = ADMIN | PROJECT_READER
_MEMBERS = ADMIN | PROJECT_MEMBER
_API = "os_compute_api"

UPDATE = Policy(f"{_API}:servers:update", _MEMBERS, "Change a server's name and the like.")
LOCK = Policy(f"{_API}:os-lock-server:lock", _MEMBERS, "Lock a server.")
UNLOCK = Policy(f"{_API}:os-lock-server:unlock", _MEMBERS, "Unlock a server.")
OVERRIDE_LOCK = Policy(f"{_API}:os-lock-server:unlock:unlock_override", ADMIN, "Undo another project's lock.")
RESET_STATE = Policy(f"{_API}:os-admin-actions:reset_state", ADMIN, "Mark a server as active or in error.")
SHOW_PASSWORD = Policy(f"{_API}:os-server-password:show", _READERS, "Show a server's encrypted password.")
CLEAR_PASSWORD = Policy(f"{_API}:os-server-password:clear", _MEMBERS, "Clear a server's encrypted password.")
TOPOLOGY = Policy("compute:server:topology:index", _READERS, "Show a server's NUMA topology.")

LIST_METADATA = Policy(f"{_API}:server-metadata:index", _READERS, "List a server's metadata.")
SHOW_METADATUM = Policy(f"{_API}:server-metadata:show", _READERS, "Show an item of a server's metadata.")
MERGE_METADATA = Policy(f"{_API}:server-metadata:create", _MEMBERS, "Add to a server's metadata.")
REPLACE_METADATA = Policy(f"{_API}:server-metadata:update_all", _MEMBERS, "Replace a server's metadata.")
SET_METADATUM = Policy(f"{_API}:server-metadata:update", _MEMBERS, "Set an item of a server's metadata.")
DELETE_METADATUM = Policy(f"{_API}:server-metadata:delete", _MEMBERS, "Delete an item of metadata.")

LIST_TAGS = Policy(f"{_API}:os-server-tags:index", _READERS, "List a server's tags.")
SHOW_TAG = Policy(f"{_API}:os-server-tags:show", _READERS, "Ask whether a server has a tag.")
REPLACE_TAGS = Policy(f"{_API}:os-server-tags:update_all", _MEMBERS, "Replace a server's tags.")
CLEAR_TAGS = Policy(f"{_API}:os-server-tags:delete_all", _MEMBERS, "Remove all of a server's tags.")
ADD_TAG = Policy(f"{_API}:os-server-tags:update", _MEMBERS, "Tag a server.")
REMOVE_TAG = Policy(f"{_API}:os-server-tags:delete", _MEMBERS, "Remove a tag from a server.")

LIST_ADDRESSES = Policy(f"{_API}:ips:index", _READERS, "List a server's addresses.")
SHOW_ADDRESSES = Policy(f"{_API}:ips:show", _READERS, "List a server's addresses on one network.")
LIST_INTERFACES = Policy(f"{_API}:os-attach-interfaces:list", _READERS, "List a server's interfaces.")
SHOW_INTERFACE = Policy(f"{_API}:os-attach-interfaces:show", _READERS, "Show a server's interface.")
ATTACH_INTERFACE = Policy(f"{_API}:os-attach-interfaces:create", _MEMBERS, "Attach an interface.")
DETACH_INTERFACE = Policy(f"{_API}:os-attach-interfaces:delete", _MEMBERS, "Detach an interface.")
LIST_SECURITY_GROUPS = Policy(f"{_API}:os-security-groups:list", _READERS, "List a server's security groups.")
ADD_SECURITY_GROUP = Policy(f"{_API}:os-security-groups:add", _MEMBERS, "Put a server in a security group.")
REMOVE_SECURITY_GROUP = Policy(
    f"{_API}:os-security-groups:remove", _MEMBERS, "Take a server out of a security group."
)
REFRESH_NETWORK = Policy(
    f"{_API}:os-admin-actions:inject_network_info", ADMIN, "Give a server's host its network rules again."
)

REBUILD = Policy(f"{_API}:servers:rebuild", _MEMBERS, "Rebuild a server.")
RESCUE = Policy(f"{_API}:os-rescue", _MEMBERS, "Boot a server from another image, to repair it.")
UNRESCUE = Policy(f"{_API}:os-unrescue", _MEMBERS, "Boot a rescued server from its own disk again.")
DIAGNOSTICS = Policy(f"{_API}:os-server-diagnostics", ADMIN, "Show a server's usage counters.")
SNAPSHOT = Policy(f"{_API}:servers:create_image", _MEMBERS, "Make an image of a server.")
SNAPSHOT_VOLUMES = Policy(
    f"{_API}:servers:create_image:allow_volume_backed",
    _MEMBERS,
    "Make an image of a server that boots from a volume.",
)
BACKUP = Policy(f"{_API}:os-create-backup", _MEMBERS, "Back a server up.")
RESIZE = Policy(f"{_API}:servers:resize", _MEMBERS, "Resize a server.")
CONFIRM_RESIZE = Policy(f"{_API}:servers:confirm_resize", _MEMBERS, "Confirm a resize or a cold migration.")
REVERT_RESIZE = Policy(f"{_API}:servers:revert_resize", _MEMBERS, "Revert a resize or a cold migration.")
MIGRATE = Policy(f"{_API}:os-migrate-server:migrate", ADMIN, "Cold-migrate a server.")
MIGRATE_TO_HOST = Policy(f"{_API}:os-migrate-server:migrate:host", ADMIN, "Cold-migrate to a named host.")
EVACUATE = Policy(f"{_API}:os-evacuate", ADMIN, "Rebuild a server away from a host that is down.")
SHELVE = Policy(f"{_API}:os-shelve:shelve", _MEMBERS, "Shelve a server.")
OFFLOAD = Policy(f"{_API}:os-shelve:shelve_offload", ADMIN, "Take a shelved server off its host.")
UNSHELVE = Policy(f"{_API}:os-shelve:unshelve", _MEMBERS, "Unshelve a server.")
UNSHELVE_TO_HOST = Policy(f"{_API}:os-shelve:unshelve_to_host", ADMIN, "Unshelve a server to a named host.")
