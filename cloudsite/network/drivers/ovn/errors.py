"""How a call to OVN can fail."""


class Unreachable(Exception):
    """The database did not answer in time, or cannot be used at all. A write may still commit."""


class Outdated(Exception):
    """The transaction was computed from a state that has passed, and wrote nothing."""


class Refused(Exception):
    """The database rejected the transaction, and wrote nothing."""
