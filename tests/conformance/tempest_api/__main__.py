"""All of `tempest.api`, with nothing left out. An argument narrows it: `-- test_images`.

Each test that fails must have its reason in failures.txt, and each line there must match a failure,
unless its reason says that the test can pass "by chance".
"""

import re
import sys
from collections import Counter
from pathlib import Path

from tests.conformance.isolated_tempest import enter_namespace, tempest_on
from tests.conformance.scs.__main__ import OPTIONS, settings
from tests.conformance.tempest import explained

HERE = Path(__file__).parent
AT_LEAST = {"compute": 480, "network": 220, "volume": 150, "image": 45, "identity": 45}


def main():
    arguments = enter_namespace(HERE)
    with tempest_on(settings, *OPTIONS) as tempest:
        tempest.run(rf"^tempest\.api\..*({''.join(arguments[:1])})", concurrency=6)
        outcomes = tempest.outcomes()
    failed = [test for test, outcome in outcomes.items() if outcome not in ("success", "skip")]
    known = dict(explained(HERE / "failures.txt"))
    faults = [
        f"No reason is known for the failure of {test}."
        for test in failed
        if not any(re.search(each, test) for each in known)
    ]
    for service, least in AT_LEAST.items():
        counts = Counter(outcome for test, outcome in outcomes.items() if f"tempest.api.{service}." in test)
        passed, skipped = counts["success"], counts["skip"]
        print(f"{service}: {passed} pass, {counts.total() - passed - skipped} fail, {skipped} skip")
        faults += [f"At least {least} {service} tests must pass."] * (passed < least and not arguments)
    if not arguments:
        faults += [
            f"Nothing that fails matches {each}."
            for each, reason in known.items()
            if "by chance" not in reason and not any(re.search(each, test) for test in failed)
        ]
    print(*faults, sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
