"""Cinder's policy names."""

from cloudsite.core.policy import ADMIN, PROJECT_MEMBER, PROJECT_READER, Policy

READER = ADMIN | PROJECT_READER
MEMBER = ADMIN | PROJECT_MEMBER

_ACTIONS, _ADMIN = "volume_extension:volume_actions", "volume_extension:volume_admin_actions"
_IMAGE, _SPECS = "volume_extension:volume_image_metadata", "volume_extension:types_extra_specs"
_SNAPSHOT_ADMIN, _ACCESS = "volume_extension:snapshot_admin_actions", "volume_extension:volume_type_access"

ALL_PROJECTS = Policy(
    "cloudsite:volumes:all_projects", ADMIN, "See other projects' volumes, and act on them."
)

CREATE = Policy("volume:create", MEMBER, "Create a volume.")
CREATE_FROM_IMAGE = Policy("volume:create_from_image", MEMBER, "Create a volume from an image.")
SHOW = Policy("volume:get", READER, "Show a volume.")
LIST = Policy("volume:get_all", READER, "List volumes.")
UPDATE = Policy("volume:update", MEMBER, "Change a volume's name, description or bootable flag.")
DELETE = Policy("volume:delete", MEMBER, "Delete a volume.")
FORCE_DELETE = Policy("volume:force_delete", ADMIN, "Delete a volume in any status, with `?force`.")
EXTEND = Policy("volume:extend", MEMBER, "Grow a volume.")
EXTEND_ATTACHED = Policy("volume:extend_attached_volume", MEMBER, "Grow a volume that is in use.")
REVERT = Policy("volume:revert_to_snapshot", MEMBER, "Revert a volume to its latest snapshot.")
RETYPE = Policy("volume:retype", MEMBER, "Give a volume another type that matches its back end.")
SET_READ_ONLY = Policy("volume:update_readonly_flag", MEMBER, "Make a volume read-only, or writable.")
UPLOAD = Policy(f"{_ACTIONS}:upload_image", MEMBER, "Copy a volume to an image.")
UPLOAD_PUBLIC = Policy(f"{_ACTIONS}:upload_public", ADMIN, "Copy a volume to a public image.")
RESET = Policy(f"{_ADMIN}:reset_status", ADMIN, "Set a volume's status.")
FORCE_DELETE_ACTION = Policy(f"{_ADMIN}:force_delete", ADMIN, "Delete a volume in any status, as an action.")
SHOW_HOST = Policy("volume_extension:volume_host_attribute", ADMIN, "See a volume's back end.")
SHOW_PROJECT = Policy("volume_extension:volume_tenant_attribute", READER, "See a volume's project.")

SHOW_METADATA = Policy("volume:get_volume_metadata", READER, "Show a volume's metadata.")
ADD_METADATA = Policy("volume:create_volume_metadata", MEMBER, "Add to a volume's metadata.")
UPDATE_METADATA = Policy("volume:update_volume_metadata", MEMBER, "Change a volume's metadata.")
DELETE_METADATA = Policy("volume:delete_volume_metadata", MEMBER, "Remove a key of a volume's metadata.")
SHOW_IMAGE_METADATA = Policy(f"{_IMAGE}:show", READER, "Show a volume's image metadata.")
SET_IMAGE_METADATA = Policy(f"{_IMAGE}:set", MEMBER, "Change a volume's image metadata.")
REMOVE_IMAGE_METADATA = Policy(f"{_IMAGE}:remove", MEMBER, "Remove a key of a volume's image metadata.")

ATTACH = Policy("volume:attachment_create", MEMBER, "Attach a volume.")
UPDATE_ATTACHMENT = Policy("volume:attachment_update", MEMBER, "Give a connector, which is always refused.")
COMPLETE_ATTACHMENT = Policy("volume:attachment_complete", MEMBER, "Mark an attachment as attached.")
DELETE_ATTACHMENT = Policy("volume:attachment_delete", MEMBER, "Delete an attachment that no guest has.")
RESERVE = Policy(f"{_ACTIONS}:reserve", MEMBER, "Mark a volume as attaching.")
UNRESERVE = Policy(f"{_ACTIONS}:unreserve", MEMBER, "Take back that mark.")
MARK_ATTACHED = Policy(f"{_ACTIONS}:attach", MEMBER, "Mark a volume as in use.")
BEGIN_DETACHING = Policy(f"{_ACTIONS}:begin_detaching", MEMBER, "Mark a volume as detaching.")
ROLL_DETACHING = Policy(f"{_ACTIONS}:roll_detaching", MEMBER, "Take back that mark.")
MARK_DETACHED = Policy(f"{_ACTIONS}:detach", MEMBER, "Mark a volume that no guest has as available.")
FORCE_DETACH = Policy(f"{_ADMIN}:force_detach", ADMIN, "The same, whatever its status.")

CREATE_SNAPSHOT = Policy("volume:create_snapshot", MEMBER, "Take a snapshot of a volume.")
SHOW_SNAPSHOT = Policy("volume:get_snapshot", READER, "Show a snapshot.")
LIST_SNAPSHOTS = Policy("volume:get_all_snapshots", READER, "List snapshots.")
UPDATE_SNAPSHOT = Policy("volume:update_snapshot", MEMBER, "Change a snapshot's name or description.")
DELETE_SNAPSHOT = Policy("volume:delete_snapshot", MEMBER, "Delete a snapshot.")
RESET_SNAPSHOT = Policy(f"{_SNAPSHOT_ADMIN}:reset_status", ADMIN, "Set a snapshot's status.")
FORCE_DELETE_SNAPSHOT = Policy(f"{_SNAPSHOT_ADMIN}:force_delete", ADMIN, "Delete a snapshot in any status.")
SHOW_SNAPSHOT_METADATA = Policy("volume:get_snapshot_metadata", READER, "Show a snapshot's metadata.")
UPDATE_SNAPSHOT_METADATA = Policy("volume:update_snapshot_metadata", MEMBER, "Change a snapshot's metadata.")
DELETE_SNAPSHOT_METADATA = Policy("volume:delete_snapshot_metadata", MEMBER, "Remove a key of it.")

LIST_TRANSFERS = Policy("volume:get_all_transfers", READER, "List the offers of volumes.")
SHOW_TRANSFER = Policy("volume:get_transfer", READER, "Show an offer of a volume.")
CREATE_TRANSFER = Policy("volume:create_transfer", MEMBER, "Offer a volume to another project.")
ACCEPT_TRANSFER = Policy("volume:accept_transfer", MEMBER, "Accept a volume, with its offer's key.")
DELETE_TRANSFER = Policy("volume:delete_transfer", MEMBER, "Withdraw an offer of a volume.")

LIST_TYPES = Policy("volume_extension:type_get_all", READER, "List volume types.")
SHOW_TYPE = Policy("volume_extension:type_get", READER, "Show a volume type.")
CREATE_TYPE = Policy("volume_extension:type_create", ADMIN, "Create a volume type.")
UPDATE_TYPE = Policy("volume_extension:type_update", ADMIN, "Change a volume type.")
DELETE_TYPE = Policy("volume_extension:type_delete", ADMIN, "Delete a volume type.")
LIST_SPECS = Policy(f"{_SPECS}:index", READER, "List the extra specs that the caller may read.")
SHOW_SPEC = Policy(f"{_SPECS}:show", READER, "Show one of them.")
READ_SPECS = Policy(f"{_SPECS}:read_sensitive", ADMIN, "Read extra specs, which describe back ends.")
ADD_SPECS = Policy(f"{_SPECS}:create", ADMIN, "Add extra specs to a volume type.")
UPDATE_SPEC = Policy(f"{_SPECS}:update", ADMIN, "Change an extra spec.")
DELETE_SPEC = Policy(f"{_SPECS}:delete", ADMIN, "Remove an extra spec.")
LIST_TYPE_ACCESS = Policy(f"{_ACCESS}:get_all_for_type", ADMIN, "List the projects that have a private type.")
GRANT_TYPE = Policy(f"{_ACCESS}:addProjectAccess", ADMIN, "Let a project use a private type.")
REVOKE_TYPE = Policy(f"{_ACCESS}:removeProjectAccess", ADMIN, "Take a private type from a project.")

LIST_MESSAGES = Policy("message:get_all", READER, "List the causes of failures.")
SHOW_MESSAGE = Policy("message:get", READER, "Show the cause of a failure.")
DELETE_MESSAGE = Policy("message:delete", MEMBER, "Delete the cause of a failure.")

LIMITS = Policy("limits_extension:used_limits", READER, "Show a project's volume limits, and their use.")
SHOW_QUOTAS = Policy("volume_extension:quotas:show", READER, "Show a project's volume quotas.")
UPDATE_QUOTAS = Policy("volume_extension:quotas:update", ADMIN, "Set a project's volume quotas.")
RESET_QUOTAS = Policy("volume_extension:quotas:delete", ADMIN, "Give a project the default volume quotas.")
SHOW_QUOTA_CLASS = Policy("volume_extension:quota_classes:get", ADMIN, "Show the default volume quotas.")

LIST_POOLS = Policy(
    "scheduler_extension:scheduler_stats:get_pools", ADMIN, "List back ends, with their room."
)
LIST_SERVICES = Policy("volume_extension:services:index", ADMIN, "List back ends, with their health.")
LIST_HOSTS = Policy("volume_extension:hosts", ADMIN, "List back ends as hosts, and what each holds.")
SHOW_CAPABILITIES = Policy(
    "volume_extension:capabilities", ADMIN, "Show what extra specs a back end matches."
)

MANAGE_STORAGE = Policy("cloudsite:storage:manage", ADMIN, "Add, check, list, change and remove back ends.")
