"""Rows in the old shapes, in a project that the load leaves alone."""

import uuid

from tests.kit.waiting import eventually
from tests.upgrade.rehearsal.load import SERVERS

KEEP_SOFT_DELETED = {"CLOUDSITE_RECLAIM_INSTANCE_INTERVAL": "86400"}
MAPPINGS, CONSUMERS = "populate_queued_for_delete", "create_incomplete_consumers"


class Relics:
    def __init__(self, cloud):
        """Make the servers and claims through the previous release's API."""
        self.cloud = cloud
        self.owner = cloud.new_project()
        servers = [self.owner.boot() for _ in range(8)]
        self.live, self.soft_deleted, self.deleted = servers[:4], servers[4:6], servers[6:]
        for server in self.soft_deleted:
            self.owner.delete(f"{SERVERS}/{server}", expect=204)
            self.owner.wait_for_status(server, "SOFT_DELETED")
        for server in self.deleted:
            self.owner.post(f"{SERVERS}/{server}/action", json={"forceDelete": None}, expect=202)
            eventually(lambda server=server: self.owner.get(f"{SERVERS}/{server}").status_code == 404)
        self.consumers = self._claim(3)

    def _claim(self, count):
        admin, provider = self.cloud.admin, str(uuid.uuid4())
        admin.post("/placement/resource_providers", json={"name": "relics", "uuid": provider}, expect=201)
        stock = {"resource_class": "VGPU", "total": 100}
        admin.post(f"/placement/resource_providers/{provider}/inventories", json=stock, expect=201)
        consumers = [str(uuid.uuid4()) for _ in range(count)]
        claim = {"allocations": [{"resource_provider": {"uuid": provider}, "resources": {"VGPU": 1}}]}
        for consumer in consumers:
            admin.put(f"/placement/allocations/{consumer}", json=claim, expect=204)
        return consumers

    def plant(self):
        """Put them back in their old shapes."""
        sql, project = self.cloud.sql, [self.owner.project_id]
        sql(
            "control",
            "UPDATE compute_instancemapping SET queued_for_delete = NULL WHERE project_id = %s",
            project,
        )
        sql("control", "DELETE FROM placement_consumer WHERE uuid = ANY(%s)", [self.consumers])
        assert self.servers_counted() == 8, "A null counts as alive."

    def unconverted(self):
        def count(table, condition, among):
            return self.cloud.sql("control", f"SELECT count(*) FROM {table} WHERE {condition}", [among])[0][0]

        null = "queued_for_delete IS NULL AND project_id = %s"
        return {
            MAPPINGS: count("compute_instancemapping", null, self.owner.project_id),
            CONSUMERS: len(self.consumers) - count("placement_consumer", "uuid = ANY(%s)", self.consumers),
        }

    def read_each(self):
        for server in (*self.live, *self.soft_deleted):
            self.owner.get(f"{SERVERS}/{server}", expect=200)
        for server in self.deleted:
            self.owner.get(f"{SERVERS}/{server}", expect=404)
        for consumer in self.consumers:
            self.cloud.admin.get(f"/placement/allocations/{consumer}", expect=200)

    def servers_counted(self):
        limits = self.owner.get("/compute/v2.1/limits", expect=200).json()["limits"]["absolute"]
        return limits["totalInstancesUsed"]

    def show_converted(self, convert):
        """Check that `convert()` takes them all from old to new, and that quota is exact afterwards."""
        before = self.unconverted()
        assert all(before.values()), before
        convert()
        eventually(lambda: not any(self.unconverted().values()), "the old rows to be converted")
        assert self.servers_counted() == len(self.live)
        print(f"    converted {', '.join(f'{count} by {name}' for name, count in before.items())}")
