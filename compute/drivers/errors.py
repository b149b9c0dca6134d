"""How a hypervisor's failures show. A server's owner may read these messages, so they name no host."""

from uuid import UUID

from cloudsite.core.errors import CloudError


class DriverError(CloudError):
    """The host refused or failed a call. Another host may do better."""


class HostUnreachable(DriverError):
    """The host did not answer. The call may still take effect."""

    status = 503

    def __init__(self, message: str = "The server's host does not answer.") -> None:
        super().__init__(message)


class NotBegun(HostUnreachable):
    """The host fell silent before it was asked to change anything, so the call cannot take effect."""


class NoSuchGuest(DriverError):
    status = 409

    def __init__(self, guest: UUID) -> None:
        super().__init__(f"Server {guest} is missing from its host. Rebuild or delete it.")


class UnusableImage(DriverError):
    """No host could boot this image at this size, so no other is tried."""

    status = 400
