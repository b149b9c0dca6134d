"""Run a mixed load on a cloud of its own while its parts are killed and frozen, then check every promise."""

import argparse
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.chaos import claims, nodes, verdict
from tests.chaos.audits import Audits
from tests.chaos.faults import Faults
from tests.chaos.servers import MOST_SERVERS, Servers
from tests.kit.live import LiveCloud

IMPATIENT = {
    "CLOUDSITE_LEASE_SECONDS": "2",
    "CLOUDSITE_ALLOCATION_TAKEOVER_SECONDS": "2",
    "CLOUDSITE_CELL_TIMEOUT": "1.5",
    "CLOUDSITE_CONTROL_TIMEOUT": "3",
    "CLOUDSITE_SURVEY_INTERVAL": "3",
    "CLOUDSITE_TOKEN_SECONDS": "86400",
}
SERVERS_ON_A_HOST = 4


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="fixes the draws of faults and requests")
    parser.add_argument("--faults", type=int, default=500, help="how many (default: %(default)s)")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="cloudsite-chaos-"))
    shape = ("--postgres", "--hosts=3", "--migration-seconds=1.5")
    print(f"Seed {options.seed}, in {folder}", flush=True)
    with LiveCloud(folder / "cloud", *shape, settings=IMPATIENT) as cloud:
        violations = run(cloud, options.seed, options.faults)
    if violations:
        print("\nFAILED", *violations, f"The cloud and its logs are kept in {folder}.", sep="\n")
        return 1
    shutil.rmtree(folder)
    print("\nNothing was lost, stuck or booked twice, and the audit is clean with no repair.")
    return 0


def run(cloud, seed, count):
    admin = cloud.admin
    make_room_scarce(cloud)
    claims.provide(admin)
    nodes.enrol(admin)
    tenants = [Servers(client, f"{seed}-{client.user}", admin) for client in (admin, cloud.member)]
    claimants = [claims.Claims(admin, f"{seed}-claims{number}") for number in range(2)]
    allocators = [nodes.Allocations(admin, f"{seed}-nodes{number}") for number in range(2)]
    jobs = [*tenants, *claimants, *allocators, Audits(admin, seed)]

    faults, began = Faults(cloud, seed), time.monotonic()
    for job in jobs:
        job.start()
    try:
        faults.deal(count)
    finally:
        for job in jobs:
            job.stop()
        faults.heal()
    seconds = time.monotonic() - began
    for job in jobs:
        job.join()

    violations = [*verdict.settle(cloud), *verdict.audit(cloud), *verdict.overbooking(cloud)]
    outcomes = verdict.outcomes(cloud)
    tally = sum((job.tally for job in jobs), Counter())
    report(faults.dealt, seconds, tally, outcomes)
    for job in jobs:
        violations += [*job.violations, *job.check()]
    for tenant in tenants:
        violations += tenant.check_actions(outcomes)
    for verb in ("boot", "delete", "migrate", "abort", "claim", "allocate"):
        if not tally[verb, "acknowledged"]:
            violations.append(f"No {verb} was acknowledged, so the run proves nothing. Give it more faults.")
    return [*violations, *claims.check_shared(admin, claimants), *verdict.surprises(cloud)]


def make_room_scarce(cloud):
    """So that boots and migrations compete for hosts, and a double booking would show."""
    admin = cloud.admin
    for client in (admin, cloud.member):
        quota = {"quota_set": {"instances": MOST_SERVERS + 2}}
        admin.put(f"/compute/v2.1/os-quota-sets/{client.project_id}", json=quota, expect=200)
    for each in admin.get("/placement/resource_providers", expect=200).json()["resource_providers"]:
        stock = {"resource_provider_generation": each["generation"], "total": SERVERS_ON_A_HOST}
        admin.put(f"/placement/resource_providers/{each['uuid']}/inventories/VCPU", json=stock, expect=200)


def report(dealt, seconds, tally, outcomes):
    print(f"\n{dealt.total()} faults in {seconds:.0f} s")
    for part in sorted({part for _, part in dealt}):
        print(f"  {part:<14}{dealt['kill', part]:>5} kills{dealt['freeze', part]:>5} freezes")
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
