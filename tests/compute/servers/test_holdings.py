"""A new kind of holding is one more entry in a list, and every change to a server reaches it."""

import pytest

from cloudsite.audit.queries.report import audit
from cloudsite.core.policy import SYSTEM
from compute.drivers.simulator import MIGRATION_SECONDS
from compute.store.holdings import HOLDINGS
from tests.kit.compute import act, delete


class Recording(list):
    mismatches = ()

    def __getattr__(self, method):
        return lambda *arguments: self.append(method) or ()

    def take(self):
        calls, self[:] = self[:], []
        return calls


@pytest.fixture
def holding():
    HOLDINGS.insert(0, Recording())
    yield HOLDINGS[0]
    del HOLDINGS[0]


def test_a_holding_follows_its_server_from_boot_to_delete(admin, boot, holding, set_option):
    set_option(MIGRATION_SECONDS, 0)
    server = boot(admin)
    assert holding.take() == ["reserve"]
    for action, arguments, calls in [
        ("os-migrateLive", {"host": None, "block_migration": "auto"}, ["prepare_move", "settle"]),
        ("resize", {"flavorRef": "2"}, ["prepare_move", "switch"]),
        ("revertResize", None, ["roll_back"]),
        ("shelve", None, ["unbind"]),
        ("unshelve", None, ["bind"]),
    ]:
        act(admin, server, action, arguments)
        assert holding.take() == calls, action
    assert audit(SYSTEM).findings == []
    assert set(holding.take()) == {"read", "audit"}
    delete(admin, server)
    assert holding.take() == ["release"]
