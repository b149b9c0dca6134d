"""The chassis in OVN's southbound database. Nothing else is read from it, and nothing is written."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cloudsite.network.drivers.ovn.ovsdb import Database, Remote
from cloudsite.network.drivers.ovn.resources import Chassis

_TABLES = {"Chassis": {"name": "string", "hostname": "string", "other_config": "map"}}
_PATIENCE = 2.0
"""Seconds to wait for the first connection, while changes to the northbound database wait too."""


class Southbound(Database):
    def __init__(self, remote: Remote, on_news: Callable[[], None]) -> None:
        self.has_news = True
        self._on_news = on_news
        super().__init__(
            "OVN_Southbound",
            _TABLES,
            replace(remote, timeout=min(remote.timeout, _PATIENCE)),
            leader_only=False,
        )
        self.connect()

    def chassis(self) -> list[Chassis]:
        """From the copy alone, so that a hung server delays nothing."""
        with self.reading():
            self.has_news = False
            return [_chassis(row) for row in self.tables["Chassis"].rows.values()]

    def reloaded(self) -> None:
        self.has_news = True
        self._on_news()

    def changed(self, table: str, row: Any, before: Any, *, deleted: bool) -> None:
        self.reloaded()


def _chassis(row: Any) -> Chassis:
    settings = row.other_config
    mappings = settings.get("ovn-bridge-mappings", "").split(",")
    physical = {mapping.partition(":")[0].strip() for mapping in mappings if ":" in mapping}
    offers = [option.strip() for option in settings.get("ovn-cms-options", "").split(",")]
    return Chassis(row.name, row.hostname, tuple(sorted(physical)), "enable-chassis-as-gw" in offers)
