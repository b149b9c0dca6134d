"""How a back end's failures show. A volume's owner reads the message, and only operators read the detail."""

from cloudsite.core.errors import CloudError


class StorageError(CloudError):
    """The back end refused or failed a call."""

    summary = "The volume's back end failed. An operator can find the cause in the workers' log."

    def __init__(self, detail: str) -> None:
        super().__init__(self.summary)
        self.detail = detail


class BackendDown(StorageError):
    """It did not answer, or would not let us in. The call may still take effect."""

    status = 503
    summary = "The volume's back end does not answer. Try again later."


class BackendFull(StorageError):
    status = 507
    summary = "The volume's back end is full. Delete volumes or snapshots, or ask the operator for room."


class NoSuchDisk(StorageError):
    summary = "The data is missing from its back end. An operator must run the audit."


class BackendLost(NoSuchDisk):
    summary = "The operator has given up its back end, and the data is lost."

    def __init__(self) -> None:
        super().__init__("It has been declared lost.")
