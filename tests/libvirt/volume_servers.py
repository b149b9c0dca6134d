"""Volumes, and a Linux server that uses them, driven over a live cloud's HTTP API."""

import base64

from tests.kit.waiting import eventually
from tests.libvirt.building import assert_nothing_left
from tests.libvirt.servers import Server
from tests.libvirt.with_volumes import SHELL, Shell


class Cinder:
    """The volumes of one type, over HTTP."""

    def __init__(self, client, volume_type):
        self.client, self.type = client, volume_type

    def create(self, size=1, **fields):
        return self._create("volume", size=size, volume_type=self.type, **fields)

    def snapshot(self, volume):
        return self._create("snapshot", volume_id=volume, force=True)

    def show(self, id, kind="volume"):
        return self.client.get(f"/volume/v3/{kind}s/{id}", expect=200).json()[kind]

    def act(self, volume, name, **fields):
        path = f"/volume/v3/volumes/{volume}/action"
        self.client.post(path, json={name: fields}, version="3.42", expect=202)

    def messages(self, volume):
        found = self.client.get("/volume/v3/messages", version="3.42", expect=200).json()["messages"]
        return " ".join(each["user_message"] for each in found if each["resource_uuid"] == volume)

    def wait(self, id, status, kind="volume"):
        def arrived():
            shown = self.show(id, kind)
            assert shown["status"] != "error", self.messages(id)
            return shown["status"] == status

        eventually(arrived, f"the {kind} to be {status}")

    def _create(self, kind, **fields):
        made = self.client.post(f"/volume/v3/{kind}s", json={kind: fields}, expect=202).json()[kind]["id"]
        self.wait(made, "available", kind)
        return made


class VolumeServer(Server):
    def __init__(self, cloud, lab, cinder, image, **fields):
        user_data = base64.b64encode(SHELL.encode()).decode()
        super().__init__(cloud, lab, image, "writer", user_data=user_data, networks="none", **fields)
        self.cinder = cinder
        self.shell = Shell(self.id, self.console, lambda: self.machine.uri)

    def attach(self, volume):
        body = {"volumeAttachment": {"volumeId": volume}}
        self.admin.post(f"{self.path}/os-volume_attachments", json=body, expect=200)
        self.cinder.wait(volume, "in-use")
        self.wait_for("ACTIVE")
        return volume

    def detach(self, volume, *, until="available"):
        self.admin.delete(f"{self.path}/os-volume_attachments/{volume}", expect=202)
        self.cinder.wait(volume, until)

    def move(self):
        source = self.machine
        self.migrate()
        self.wait_for("ACTIVE")
        assert self.migrations()[0]["status"] == "completed", self.get("/os-instance-actions")
        assert_nothing_left(source, self.id)

    def reboot(self):
        boots = self.boots
        self.act("reboot", {"type": "HARD"}, until="ACTIVE")
        self.says(f"boots: {boots + 1}")
