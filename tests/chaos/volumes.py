"""Create, attach, detach, grow, copy and delete the volumes of a tenant whose servers come and go."""

from collections import defaultdict
from itertools import count

from cloudsite.volumes.drivers.errors import BackendDown, BackendFull
from tests.chaos.jobs import Job
from tests.chaos.servers import SERVERS, VERSION
from tests.chaos.verdict import CELLS

VOLUMES, SNAPSHOTS = "/volume/v3/volumes", "/volume/v3/snapshots"
MOST_VOLUMES = 6
_STAGED = (BackendDown.summary, BackendFull.summary)
"""A volume may end in error only if its owner is told one of these, which the run's faults cause."""
_AT_3_44 = {"OpenStack-API-Version": "volume 3.44"}


class Volumes(Job):
    pause = 0.2

    def __init__(self, client, seed, deleted):
        """Jobs that race share `deleted`: for each volume whether it was, or None if that is unknown."""
        super().__init__(client, seed)
        self.deleted = deleted
        self._names = (f"{seed}-{number}" for number in count())

    def act(self):
        answer = self._cinder("read", "GET", f"{VOLUMES}/detail")
        if not answer.acknowledged:
            return
        present = answer.body["volumes"]
        if self.chance.random() > len(present) / MOST_VOLUMES:
            self._create(present)
            return
        volume, draw = self.chance.choice(present), self.chance.random()
        if volume["status"] == "error":
            self._delete(volume)
        elif draw < 0.1:
            grow = {"os-extend": {"new_size": volume["size"] + 1}}
            self._cinder("other volume", "POST", f"{VOLUMES}/{volume['id']}/action", json=grow)
        elif draw < 0.2:
            snapshot = {"snapshot": {"volume_id": volume["id"], "force": True}}
            self._cinder("other volume", "POST", SNAPSHOTS, json=snapshot)
        elif volume["attachments"] and draw < 0.8:
            self._detach(volume)
        elif draw < 0.6 or draw > 0.9:  # This and the delete also meet volumes in use, and must be refused.
            self._attach(volume)
        else:
            self._delete(volume)

    def _delete(self, volume):
        answer = self._cinder("delete volume", "DELETE", f"{VOLUMES}/{volume['id']}?cascade=true")
        if answer.acknowledged or (answer.unknown and not self.deleted.get(volume["id"])):
            self.deleted[volume["id"]] = answer.acknowledged or None

    def _cinder(self, verb, method, path, **options):
        return self.send(verb, method, path, headers=_AT_3_44, refusals=[400, 404, 413], **options)

    def _nova(self, verb, method, server, path="", **options):
        path = f"{SERVERS}/{server}/os-volume_attachments{path}"
        self.send(verb, method, path, version=VERSION, refusals=[400, 404, 409], **options)

    def _create(self, present):
        volume = {"name": next(self._names), "size": 1}
        if present and self.chance.random() < 0.3:
            source = self.chance.choice(present)
            volume |= {"source_volid": source["id"], "size": source["size"]}
        answer = self._cinder("create volume", "POST", VOLUMES, json={"volume": volume})
        if answer.acknowledged:
            self.deleted.setdefault(answer.body["volume"]["id"], False)

    def _attach(self, volume):
        listed = self.send("read", "GET", f"{SERVERS}?status=ACTIVE&status=SHUTOFF", version=VERSION)
        if living := [each["id"] for each in listed.body.get("servers", ()) if "name" in each]:
            body = {"volumeAttachment": {"volumeId": volume["id"]}}
            self._nova("attach", "POST", self.chance.choice(living), json=body)

    def _detach(self, volume):
        self._nova("detach", "DELETE", volume["attachments"][0]["server_id"], f"/{volume['id']}")

    def check(self):
        listed = self.client.cloud.admin.get(f"{VOLUMES}/detail?all_tenants=1", expect=200).json()["volumes"]
        present = {volume["id"]: volume for volume in listed}
        for id, deleted in self.deleted.items():
            if deleted is (id in present):
                yield f"Volume {id} {'outlived its delete' if deleted else 'is lost'}."
        guests = defaultdict(set)
        for cell in CELLS:
            for guest, volumes in self.client.cloud.sql(cell, _GUESTS):
                for disk in filter(None, (volumes or {}).values()):
                    guests[disk["id"]].add(guest)
        refused = {id for (id,) in self.client.cloud.sql("control", _REFUSED, [_STAGED])}
        for id, volume in present.items():
            if volume["status"] not in ("available", "in-use", *(["error"] if id in refused else [])):
                yield f"Volume {id} is stuck in {volume['status']}."
        for id, servers in guests.items():
            attached = {each["server_id"] for each in present.get(id, {}).get("attachments", ())}
            if servers != attached:
                yield f"Volume {id} is attached to {attached or 'nothing'}, and in the guests {servers}."


_GUESTS = "SELECT uuid::text, volumes FROM compute_simulatedguest"
_REFUSED = "SELECT resource_id::text FROM volumes_message WHERE text IN %s"
