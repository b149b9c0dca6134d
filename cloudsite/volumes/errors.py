"""Refusals in the words that Cinder's clients and suites look for."""

from cloudsite.core.errors import BadRequest, NotFound


class InvalidVolume(BadRequest):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Invalid volume: {reason}")


class InvalidSnapshot(BadRequest):
    def __init__(self, reason: str) -> None:
        super().__init__(f"Invalid snapshot: {reason}")


class Missing(NotFound):
    def __init__(self, kind: str, name: object) -> None:
        super().__init__(f"{kind} {str(name)[:255]} could not be found.")


class NotOffered(BadRequest):
    def __init__(self, feature: str, advice: str = "") -> None:
        super().__init__(f"Cloudsite does not offer {feature}. {advice}".strip())
