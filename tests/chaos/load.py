"""Every job at once, on a cloud with little room, and the promises that they find broken."""

from collections import Counter

from tests.chaos import claims, nodes, verdict
from tests.chaos.audits import Audits
from tests.chaos.networks import Networks
from tests.chaos.servers import MOST_SERVERS, Servers
from tests.chaos.volumes import Volumes

SERVERS_ON_A_HOST = 4
RESIDENTS = 12


class Load:
    def __init__(self, cloud, seed, central=None):
        """`central` is the cloud's OVN, if it has one."""
        self.cloud, admin = cloud, cloud.admin
        _make_room_scarce(cloud)
        claims.provide(admin)
        nodes.enrol(admin)
        self.tenants = [Servers(client, f"{seed}-{client.user}", admin) for client in (admin, cloud.member)]
        self.claimants = [claims.Claims(admin, f"{seed}-claims{number}") for number in range(2)]
        allocators = [nodes.Allocations(admin, f"{seed}-nodes{number}") for number in range(2)]
        self.jobs = [*self.tenants, *self.claimants, *allocators, Audits(admin, seed)]
        deleted = {}
        self.jobs += [Volumes(cloud.member, f"{seed}-volumes{number}", deleted) for number in range(2)]
        if central:
            self.jobs.append(Networks(cloud, f"{seed}-networks", central))

    @property
    def tally(self):
        return sum((job.tally.copy() for job in self.jobs), Counter())

    def start(self):
        for job in self.jobs:
            job.start()

    def stop(self):
        for job in self.jobs:
            job.stop()

    def violations(self):
        """Once the load is stopped and the cloud is whole."""
        for job in self.jobs:
            job.join()
            job.finish()
        cloud = self.cloud
        found = [*verdict.settle(cloud), *verdict.audit(cloud), *verdict.overbooking(cloud)]
        outcomes = verdict.outcomes(cloud)
        for job in self.jobs:
            found += [*job.violations, *job.check()]
        for tenant in self.tenants:
            found += tenant.check_actions(outcomes)
        return [*found, *claims.check_shared(cloud.admin, self.claimants), *verdict.surprises(cloud)]


def _make_room_scarce(cloud):
    """So that boots and migrations compete for hosts, and a double booking would show."""
    admin = cloud.admin
    for client, others in ((admin, RESIDENTS), (cloud.member, 0)):
        quota = {"quota_set": {"instances": MOST_SERVERS + 2 + others}}
        admin.put(f"/compute/v2.1/os-quota-sets/{client.project_id}", json=quota, expect=200)
    no_limit = {"quota_set": {"volumes": -1}}
    admin.put(f"/volume/v3/os-quota-sets/{admin.project_id}", json=no_limit, expect=200)
    for each in admin.get("/placement/resource_providers?resources=VCPU:1", version="1.4", expect=200).json()[
        "resource_providers"
    ]:
        stock = {"resource_provider_generation": each["generation"], "total": SERVERS_ON_A_HOST}
        admin.put(f"/placement/resource_providers/{each['uuid']}/inventories/VCPU", json=stock, expect=200)
