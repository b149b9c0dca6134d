class LocalError(Exception):
    """The local cloud cannot do what was asked. The message is one line, fit to show as it is."""


class NoSuchPart(LocalError):
    """The supervisor watches nothing of that name. It may be a host's."""
