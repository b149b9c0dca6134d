"""Run Tempest and a cloud in a namespace that has only loopback: it names addresses beyond this machine."""

import os
import socket
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.conformance.compute.__main__ import CROWDED
from tests.conformance.isolation import isolated
from tests.conformance.tempest import Tempest, narrowed
from tests.kit.live import LiveCloud


def enter_namespace(suite):
    """Start the suite, which is named by its folder, again in one. Returns its arguments there."""
    if sys.argv[1:2] != ["--isolated"]:
        again = isolated(sys.executable, "-m", f"{__package__}.{suite.name}", "--isolated", *sys.argv[1:])
        os.execvp("unshare", again)
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through scripts/conformance."
    return sys.argv[2:]


@contextmanager
def tempest_on(settings, *options):
    """On a new `up --postgres`. `settings` is given the cloud."""
    with (
        tempfile.TemporaryDirectory() as folder,
        LiveCloud(Path(folder) / "cloud", "--postgres", *options, settings=CROWDED) as cloud,
    ):
        yield Tempest(cloud, folder, settings(cloud))


def run_isolated(suite, settings, *, at_least, concurrency=4):
    """`suite` is its folder, which is named after the part of `tempest.api` of which `at_least` must pass."""
    arguments = enter_namespace(suite)
    with tempest_on(settings) as tempest:
        status = tempest.run(
            f"--include-list={narrowed(suite / 'include.txt', arguments, tempest.folder)}",
            f"--exclude-list={suite / 'exclude.txt'}",
            concurrency=concurrency,
        )
        passed = [test for test, outcome in tempest.outcomes().items() if outcome == "success"]
        count = sum(test.startswith(f"tempest.api.{suite.name}.") for test in passed)
        print(f"{count} tests of tempest.api.{suite.name} passed, and at least {at_least} must.")
        if status:
            tempest.print_logs()
        return int(bool(status or (count < at_least and not arguments)))
