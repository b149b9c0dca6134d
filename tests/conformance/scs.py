"""Run a Tempest suite that must pass, by name, its part of the standard SCS-0128.

Tempest names addresses beyond this machine, so it and the cloud run in a namespace that has only loopback.
"""

import os
import socket
import sys
import tempfile
from pathlib import Path

from tests.conformance.compute.__main__ import CROWDED
from tests.conformance.isolation import isolated
from tests.conformance.tempest import Tempest, narrowed
from tests.kit.live import LiveCloud


def run_isolated(suite, settings, *, at_least, concurrency=4):
    """`suite` is its folder, which is named after the part of `tempest.api` of which `at_least` must pass."""
    if sys.argv[1:2] != ["--isolated"]:
        again = isolated(sys.executable, "-m", f"{__package__}.{suite.name}", "--isolated", *sys.argv[1:])
        os.execvp("unshare", again)
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through scripts/conformance."
    arguments = sys.argv[2:]
    with (
        tempfile.TemporaryDirectory() as folder,
        LiveCloud(Path(folder) / "cloud", "--postgres", settings=CROWDED) as cloud,
    ):
        tempest = Tempest(cloud, folder, settings(cloud))
        status = tempest.run(
            f"--include-list={narrowed(suite / 'include.txt', arguments, folder)}",
            f"--exclude-list={suite / 'exclude.txt'}",
            concurrency=concurrency,
        )
        missed = [] if arguments else list(_shortfalls(suite, tempest.outcomes(), at_least))
        print(*missed, sep="\n")
        for log in sorted(cloud.folder.logs.glob("*.log")) if status else ():
            print(f"--- {log.name}\n{log.read_text()[-5000:]}")
        return int(bool(status or missed))


def _shortfalls(suite, outcomes, at_least):
    passed = {test for test, outcome in outcomes.items() if outcome == "success"}
    for test in (suite / "scs-0128.txt").read_text().splitlines():
        if not test.startswith("#") and test not in passed:
            yield f"SCS-0128 requires {test}, which did not pass."
    count = sum(test.startswith(f"tempest.api.{suite.name}.") for test in passed)
    print(f"{count} tests of tempest.api.{suite.name} passed.")
    if count < at_least:
        yield f"At least {at_least} must."
