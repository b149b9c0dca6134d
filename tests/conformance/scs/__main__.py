"""The Tempest tests of the standard SCS-0128, as `up --devstack` configures them. None may fail."""

import configparser
import re
import sys
from pathlib import Path

from tests.conformance.isolated_tempest import enter_namespace, tempest_on
from tests.conformance.tempest import explained, narrowed

HERE = Path(__file__).parent
OPTIONS = ("--devstack", "--migration-seconds=0.5")


def settings(cloud):
    written = configparser.ConfigParser(interpolation=None)
    written.read(cloud.folder.path / "tempest.conf")
    return {name: dict(written[name]) for name in written.sections()}


def main():
    arguments = enter_namespace(HERE)
    required = [test for test, _ in explained(HERE / "tests.txt")]
    may_skip = dict(explained(HERE / "skipped.txt"))
    with tempest_on(settings, *OPTIONS) as tempest:
        listing = tempest.folder.parent / "lists" / "include.txt"
        listing.parent.mkdir()
        listing.write_text("".join(f"^{re.escape(test)}(\\[|$)\n" for test in required))
        status = tempest.run(f"--include-list={narrowed(listing, arguments, tempest.folder)}", concurrency=6)
        outcomes = tempest.outcomes()
        if status:
            tempest.print_logs()
    if arguments:
        return status
    others = [test for test in required if outcomes.get(test) != "success"]
    for test in others:
        print(f"{test}: {may_skip.get(test, 'IT DID NOT PASS, and skipped.txt gives no reason.')}")
    print(f"{len(required) - len(others)} of the {len(required)} tests of SCS-0128 passed.")
    return int(bool(status) or set(others) != may_skip.keys())


if __name__ == "__main__":
    sys.exit(main())
