"""Run a mixed load on a cloud of its own while its parts and its hosts fail, then check every promise."""

import argparse
import logging
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import django

from tests.chaos import namespaces, partitions, verdict
from tests.chaos.disks import Disks
from tests.chaos.faults import Faults
from tests.chaos.load import Load
from tests.chaos.processes import Processes
from tests.kit.live import MANAGE, LiveCloud
from tests.ovn.central import Central

IMPATIENT = {
    "CLOUDSITE_LEASE_SECONDS": "2",
    "CLOUDSITE_ALLOCATION_TAKEOVER_SECONDS": "2",
    "CLOUDSITE_CELL_TIMEOUT": "1.5",
    "CLOUDSITE_CONTROL_TIMEOUT": "3",
    "CLOUDSITE_OVN_TIMEOUT": "3",
    "CLOUDSITE_SURVEY_INTERVAL": "3",
    "CLOUDSITE_TOKEN_SECONDS": "86400",
    "CLOUDSITE_HOST_CHECK_SECONDS": "0.5",
    "CLOUDSITE_HOST_TIMEOUT_SECONDS": "1",
    "CLOUDSITE_HOST_CONFIRM_SECONDS": "1",
    "CLOUDSITE_HOST_FENCE_SECONDS": "3",
    "CLOUDSITE_HOST_TOGETHER_SECONDS": "4",
    "CLOUDSITE_HOST_BMC_CHECK_SECONDS": "10",
    "CLOUDSITE_RECOVERY_POLL_SECONDS": "1",
}
SHAPE = ("--postgres", "--hosts=6", "--migration-seconds=1.5")
"""Two of a cell's six hosts can be fenced together, and three cannot."""
VERBS = ("boot", "delete", "migrate", "abort", "claim", "allocate", "network")
VERBS += ("create volume", "attach", "detach", "delete volume", "restore host")


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="fixes the draws of faults and requests")
    parser.add_argument("--faults", type=int, default=500, help="how many (default: %(default)s)")
    options = parser.parse_args()
    is_isolated = namespaces.enter()
    can_drop = is_isolated and partitions.is_possible()
    left_out = ""
    if not is_isolated:
        left_out = "\nLEFT OUT: dropped packets and full disks, which need root and namespaces."
    elif not can_drop:
        left_out = "\nLEFT OUT: dropped packets, which need nft. Run scripts/setup."
    folder = Path(tempfile.mkdtemp(prefix="cloudsite-chaos-"))
    print(f"Seed {options.seed}, in {folder}{left_out}", flush=True)
    with ExitStack() as stack:
        central = stack.enter_context(Central())
        settings, program = IMPATIENT | central.variables, partitions.PROGRAM if can_drop else MANAGE
        cloud = stack.enter_context(LiveCloud(folder / "cloud", *SHAPE, settings=settings, program=program))
        targets = [Processes(cloud, central)]
        targets += [partitions.Partitions(cloud)] if can_drop else []
        targets += [stack.enter_context(Disks(cloud))] if is_isolated else []
        violations = run(cloud, central, targets, options.seed, options.faults)
    if violations:
        print("\nFAILED", *violations, f"The cloud and its logs are kept in {folder}.{left_out}", sep="\n")
        return 1
    shutil.rmtree(folder)
    print("\nNo guest ran twice, and no volume had two writers. Nothing was lost, stuck or booked twice,")
    print(f"OVN agrees, and the audit is clean with no repair.{left_out}")
    return 0


def run(cloud, central, targets, seed, count):
    _set_up_django(cloud)
    from tests.chaos import hardware, hosts

    power = hardware.Hosts()
    targets = [power, hardware.Bmcs(power), hardware.Storage(), *targets]
    faults = Faults(cloud, targets, seed, hardware.is_behind)
    load = Load(cloud, seed, central)
    load.jobs.append(operator := hosts.Operator(cloud, f"{seed}-operator", power))
    began = time.monotonic()
    load.start()
    try:
        faults.deal(count, lambda: not _unseen(load))
    finally:
        load.stop()
        faults.heal()
    seconds = time.monotonic() - began
    violations = load.violations()
    effects = {name: times for each in (operator, *targets) for name, times in each.effects().items()}
    report(faults, seconds, effects, load.tally, verdict.outcomes(cloud))
    lacking = [f"{verb} was acknowledged" for verb in _unseen(load)]
    lacking += [name for name, times in effects.items() if not times]
    return violations + [f"No {what}, so the run proves nothing. Give it more faults." for what in lacking]


def _unseen(load):
    tally = load.tally
    return [verb for verb in VERBS if not tally[verb, "acknowledged"]]


def _set_up_django(cloud):
    """On the cloud's databases, with the same settings as its own processes."""
    os.environ.clear()
    os.environ.update(cloud.env, DJANGO_SETTINGS_MODULE="cloudsite.settings")
    django.setup()
    logging.disable(logging.WARNING)  # Of the outages that we stage.


def report(faults, seconds, effects, tally, outcomes):
    dealt = faults.dealt
    print(f"\n{dealt.total()} faults in {seconds:.0f} s ({faults.respite:.0f} s let the cloud catch up)")
    for part in sorted({part for _, part in dealt}, key=str.lower):
        counts = (f"{times} {action}" for (action, hit), times in sorted(dealt.items()) if hit == part)
        print(f"  {part:<14}{', '.join(counts)}")
    print("\nWhat they led to")
    for name, times in effects.items():
        print(f"  {times:>5} {name}")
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
