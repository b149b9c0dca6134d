"""The control database and the cells.

    with transaction(CONTROL): ...                  # Touching a cell in here raises.
    with using_cell("cell1"): Server.objects...     # A cell model with no cell selected raises.
    with transaction("cell1"): ...                  # Selects the cell too.
    scatter(["cell1", "cell2"], ask).available()    # Every read across cells; see `scatter`.

Any query can raise `DatabaseUnavailable`. After a write it means "unknown", not "failed".
"""

from cloudsite.core.db.errors import DatabaseUnavailable
from cloudsite.core.db.router import CELL0, CONTROL, InCell, InEveryDatabase, current_cell
from cloudsite.core.db.transactions import (
    lock,
    locked,
    on_commit,
    outside_transaction,
    transaction,
    using_cell,
)
