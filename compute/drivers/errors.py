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


class DisksMissing(DriverError):
    def __init__(self) -> None:
        super().__init__("The server's disks are not on the storage that its host shared.")


class NoConsole(DriverError):
    status = 409


class NotRunning(NoConsole):
    def __init__(self) -> None:
        super().__init__("The guest is not running, so it has no console.")


class UnusableImage(DriverError):
    """No host could boot this image at this size, so no other is tried."""

    status = 400


class ImpossibleMachine(UnusableImage):
    """No host could build the hardware that is asked for, or make this change to it."""


class Unprotected(DriverError):
    """The host would leave a port without something that it needs."""

    def __init__(self, unable_to: str) -> None:
        super().__init__(
            f"The host cannot {unable_to}. An operator must mend that, "
            "or let it run such servers with `host set NAME --allow-unprotected`."
        )


class InRescue(DriverError):
    status = 409

    def __init__(self) -> None:
        super().__init__("The server's guest is in rescue mode. Unrescue it first.")


class NoCounters(DriverError):
    status = 409

    def __init__(self) -> None:
        super().__init__("The guest is not running, so it has no diagnostics.")
