"""Columns and tables that are waiting to be dropped.

They are listed here and not in Django's migration graph, where a postponed drop would block every
migration after it. Another package names a list of its own under the entry point group below.
"""

from dataclasses import dataclass
from importlib.metadata import entry_points

ENTRY_POINT = "cloudsite.retirements"


@dataclass(frozen=True)
class Retirement:
    release: int
    """The release that brought the new form. It still keeps up the old one; the next no longer maps it."""
    table: str
    columns: tuple[str, ...] = ()
    """With none, the whole table goes."""
    in_cells: bool = False
    data_migration: str | None = None
    """The one that converts the old form. With none named, it may be any of them."""

    @property
    def due(self) -> int:
        """The first release that runs beside none that uses the old form."""
        return self.release + 2

    def __str__(self) -> str:
        return f"{self.table} ({', '.join(self.columns)})" if self.columns else f"the table {self.table}"


RETIRED = [
    Retirement(
        2, "network_port", ("host", "vif_type", "vnic_type", "profile"), data_migration="port_bindings"
    )
]


def declared() -> list[Retirement]:
    return [*RETIRED, *(each for entry in entry_points(group=ENTRY_POINT) for each in entry.load())]
