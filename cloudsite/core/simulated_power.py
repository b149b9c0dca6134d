"""The wire from a simulated BMC to the simulated host that it controls. Their apps cannot import each other.

It is a call and not an operation because, as on a real machine, the guests must be dead before "off" is read.
"""

from django.dispatch import Signal

switched = Signal()
"""Sent with `host`, a name, and `on`."""
