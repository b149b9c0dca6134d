"""The statuses of volumes, snapshots and attachments, and what may begin from each."""

from enum import StrEnum


class Status(StrEnum):
    """Of a volume or a snapshot."""

    CREATING = "creating"
    AVAILABLE = "available"
    RESERVED = "reserved"
    ATTACHING = "attaching"
    IN_USE = "in-use"
    DETACHING = "detaching"
    EXTENDING = "extending"
    REVERTING = "reverting"
    DOWNLOADING = "downloading"
    UPLOADING = "uploading"
    AWAITING_TRANSFER = "awaiting-transfer"
    MAINTENANCE = "maintenance"
    DELETING = "deleting"
    ERROR = "error"
    ERROR_DELETING = "error_deleting"
    """Only an admin's reset gives it: a delete waits for its back end, and never fails."""


class AttachStatus(StrEnum):
    RESERVED = "reserved"
    """No guest has been given the disk."""
    ATTACHING = "attaching"
    ATTACHED = "attached"
    DETACHING = "detaching"


FOLLOWS_ATTACHMENT: dict[str | None, Status] = {
    None: Status.AVAILABLE,
    AttachStatus.RESERVED: Status.RESERVED,
    AttachStatus.ATTACHING: Status.ATTACHING,
    AttachStatus.ATTACHED: Status.IN_USE,
    AttachStatus.DETACHING: Status.DETACHING,
}
"""The status of a volume that no work has, by that of its attachment."""

AT_REST = frozenset(FOLLOWS_ATTACHMENT.values())
WORKING = frozenset(
    {Status.CREATING, Status.EXTENDING, Status.REVERTING, Status.DOWNLOADING, Status.UPLOADING}
)
"""Work has the volume, and gives it its next status."""

BEGINS_FROM: dict[str, tuple[Status, ...]] = {
    "attach": (Status.AVAILABLE,),
    "clone": (Status.AVAILABLE, Status.IN_USE),
    "snapshot": (Status.AVAILABLE, Status.IN_USE),
    "extend": (Status.AVAILABLE, Status.IN_USE),
    "revert": (Status.AVAILABLE,),
    "reimage": (Status.RESERVED, Status.ATTACHING, Status.IN_USE),
    "upload": (Status.AVAILABLE,),
    "retype": (Status.AVAILABLE, Status.IN_USE),
    "change the read-only flag": (Status.AVAILABLE,),
    "transfer": (Status.AVAILABLE,),
    "delete": (Status.AVAILABLE, Status.ERROR, Status.ERROR_DELETING),
}
