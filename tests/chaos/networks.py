"""Change networks, ports, routers, groups and floating IPs at random, and check that OVN ends up the same."""

import time

from tests.chaos.jobs import Job
from tests.kit.live import ROOT, run
from tests.ovn.random_requests import RandomTenant

NETWORK = "/network/v2.0"
REPAIR_SECONDS = 60
_DIFFERENCES = "from tests.ovn.syncing import differences; print(*differences(), sep='\\n')"
_EXPECTED = {
    ("Logical_Switch", "name"): "SELECT 'cloudsite-' || id FROM network_network",
    ("Logical_Router", "name"): "SELECT 'cloudsite-' || id FROM network_router",
    ("Logical_Switch_Port", "name"): """SELECT id::text FROM network_port
        WHERE device_owner NOT IN ('network:floatingip', 'cloudsite:resting')
        UNION SELECT 'provnet-' || id FROM network_network WHERE physical_network != ''""",
}
"""What OVN must have, worked out without the sync's own code."""


class Networks(Job):
    def __init__(self, cloud, seed, central):
        super().__init__(cloud.new_project(), seed)
        self.central = central
        network = {"name": "outside", "router:external": True}
        outside = cloud.admin.post(f"{NETWORK}/networks", json={"network": network}, expect=201).json()[
            "network"
        ]
        subnet = {"network_id": outside["id"], "ip_version": 4, "cidr": "203.0.113.0/24"}
        cloud.admin.post(f"{NETWORK}/subnets", json={"subnet": subnet}, expect=201)
        self._tenant = RandomTenant(self._request, self.chance, outside["id"])

    def act(self):
        self._tenant.act()

    def _request(self, method, path, body):
        answer = self.send("network", method, NETWORK + path, json=body, refusals=[400, 404, 409])
        return answer.body if answer.acknowledged else None

    def check(self):
        gives_up_at = time.monotonic() + REPAIR_SECONDS
        while (faults := list(self._compare())) and time.monotonic() < gives_up_at:
            time.sleep(1)
        return faults

    def _compare(self):
        cloud, north = self.client.cloud, self.central.north
        for (table, column), query in _EXPECTED.items():
            present = sorted(row[column] for row in north.rows(table))
            if present != (wanted := sorted(name for (name,) in cloud.sql("control", query))):
                yield f"OVN's {table} differs from our rows in {set(present) ^ set(wanted)}."
        nat = [(row["external_ip"], row["logical_ip"]) for row in north.rows("NAT") if row["type"] != "snat"]
        floating = cloud.sql(
            "control", "SELECT ip, fixed_ip FROM network_floatingip WHERE port_id IS NOT NULL"
        )
        if sorted(nat) != sorted(floating):
            yield f"OVN translates {nat}, and the floating IPs are {floating}."
        command = [*cloud.program, "shell", "--no-imports", "-c", _DIFFERENCES]
        for operation in filter(None, run(command, env=cloud.env, cwd=ROOT).stdout.splitlines()):
            yield f"OVN still needs {operation}"
