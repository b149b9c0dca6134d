"""Nova's ways to say that a page's marker names nothing."""

from cloudsite.core.errors import BadRequest


def unknown_marker(text: str, longest: int = 64) -> BadRequest:
    return BadRequest(f"marker [{text[:longest]}] not found")


def unknown_name(text: str) -> BadRequest:
    """Of a flavor or a keypair, which may be longer than an id."""
    return unknown_marker(text, 255)


def unknown_record(text: str) -> BadRequest:
    """Of a migration or an action."""
    return BadRequest(f"Marker {text[:64]} could not be found.")
