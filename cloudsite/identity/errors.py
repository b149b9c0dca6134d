"""Refusals that several subjects share, in Keystone's words."""

from cloudsite.core.errors import NotFound, Unauthorized


class Refused(Unauthorized):
    """It never says which part was wrong."""

    def __init__(self) -> None:
        super().__init__("The request you have made requires authentication.")


def missing(kind: str, reference: str) -> NotFound:
    return NotFound(f"Could not find {kind}: {reference[:64]}.")
