"""Run a mixed load on a cloud of its own while its parts are killed and frozen, then check every promise."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.chaos import verdict
from tests.chaos.faults import Faults
from tests.chaos.load import Load
from tests.kit.live import LiveCloud
from tests.ovn.central import Central

IMPATIENT = {
    "CLOUDSITE_LEASE_SECONDS": "2",
    "CLOUDSITE_ALLOCATION_TAKEOVER_SECONDS": "2",
    "CLOUDSITE_CELL_TIMEOUT": "1.5",
    "CLOUDSITE_CONTROL_TIMEOUT": "3",
    "CLOUDSITE_OVN_TIMEOUT": "3",
    "CLOUDSITE_SURVEY_INTERVAL": "3",
    "CLOUDSITE_TOKEN_SECONDS": "86400",
}
VERBS = ("boot", "delete", "migrate", "abort", "claim", "allocate", "network")
VERBS += ("create volume", "attach", "detach", "delete volume")


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="fixes the draws of faults and requests")
    parser.add_argument("--faults", type=int, default=500, help="how many (default: %(default)s)")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="cloudsite-chaos-"))
    shape = ("--postgres", "--hosts=3", "--migration-seconds=1.5")
    print(f"Seed {options.seed}, in {folder}", flush=True)
    with (
        Central() as central,
        LiveCloud(folder / "cloud", *shape, settings=IMPATIENT | central.variables) as cloud,
    ):
        violations = run(cloud, central, options.seed, options.faults)
    if violations:
        print("\nFAILED", *violations, f"The cloud and its logs are kept in {folder}.", sep="\n")
        return 1
    shutil.rmtree(folder)
    print("\nNothing was lost, stuck or booked twice, OVN agrees, and the audit is clean with no repair.")
    return 0


def run(cloud, central, seed, count):
    load, faults = Load(cloud, seed, central), Faults(cloud, central, seed)
    began = time.monotonic()
    load.start()
    try:
        faults.deal(count)
    finally:
        load.stop()
        faults.heal()
    seconds = time.monotonic() - began
    violations = load.violations()
    report(faults.dealt, seconds, load.tally, verdict.outcomes(cloud))
    for verb in VERBS:
        if not load.tally[verb, "acknowledged"]:
            violations.append(f"No {verb} was acknowledged, so the run proves nothing. Give it more faults.")
    return violations


def report(dealt, seconds, tally, outcomes):
    print(f"\n{dealt.total()} faults in {seconds:.0f} s")
    for part in sorted({part for _, part in dealt}):
        losses = f"{dealt['lose', part]:>5} losses of rows" if dealt["lose", part] else ""
        print(f"  {part:<14}{dealt['kill', part]:>5} kills{dealt['freeze', part]:>5} freezes{losses}")
    endings = ("acknowledged", "refused", "unknown")
    print(f"\n  {'Request':<14}", *(f"{ending:>13}" for ending in endings))
    for verb in sorted({verb for verb, _ in tally}):
        print(f"  {verb:<14}", *(f"{tally[verb, ending]:>13}" for ending in endings))
    print("\nActions that ended in a visible error")
    for (name, error), times in Counter(outcomes.values()).most_common():
        if error:
            print(f"  {times:>5} {name}: {error[:90]}")


if __name__ == "__main__":
    sys.exit(main())
