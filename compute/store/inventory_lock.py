"""The lock that is held to change which cells, hosts and aggregates there are."""

from functools import partial

from cloudsite.core.db import CONTROL, locked

INVENTORY_LOCK = "cells"
"""The core takes it to register a cell."""
changing_inventory = partial(locked, CONTROL, INVENTORY_LOCK)
