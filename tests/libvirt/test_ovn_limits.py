"""A flavor's limits on the traffic of a Linux guest on OVN."""

import time

import pytest

from tests.kit.waiting import eventually
from tests.libvirt.on_ovn import ReachableServer
from tests.libvirt.servers import upload
from tests.libvirt.traffic_control import kernel_can_limit

pytestmark = [pytest.mark.libvirt, pytest.mark.extended, pytest.mark.timeout(900)]

SPECS = "/compute/v2.1/flavors/small/os-extra_specs"
KIB_A_SECOND, SECONDS = 16, 10


def seconds_to_echo(server):
    connection, began = server.connect(), time.monotonic()
    for _ in range(KIB_A_SECOND * SECONDS // 8):
        connection.sendall(bytes(8192))
        awaited = 8192
        while awaited:
            heard = connection.recv(awaited)
            assert heard
            awaited -= len(heard)
    return time.monotonic() - began


def test_inbound_traffic_is_held_to_its_limit_on_either_host(cloud_on_ovn, lab, chassis_lab, linux):
    admin = cloud_on_ovn.admin
    admin.post(SPECS, json={"extra_specs": {"quota:vif_inbound_average": str(KIB_A_SECOND)}}, expect=200)
    server = ReachableServer(cloud_on_ovn, lab, chassis_lab, upload(admin, linux))
    try:
        server.says("lease: eth0")
        assert seconds_to_echo(server) > SECONDS * 0.8
        source = server.machine
        server.migrate()
        server.wait_for("ACTIVE")
        assert server.machine is not source
        assert seconds_to_echo(server) > SECONDS * 0.8
    finally:
        admin.delete_server(server.id)


def test_an_outbound_limit_that_the_kernel_would_ignore_is_refused(cloud_on_ovn, lab, linux):
    admin = cloud_on_ovn.admin
    admin.post(SPECS, json={"extra_specs": {"quota:vif_outbound_average": str(KIB_A_SECOND)}}, expect=200)
    body = {"name": "held", "flavorRef": "small", "imageRef": upload(admin, linux), "networks": "none"}
    created = admin.post("/compute/v2.1/servers", json={"server": body}, version="2.96", expect=202).json()

    def built():
        server = admin.get(f"/compute/v2.1/servers/{created['server']['id']}", expect=200).json()["server"]
        return server["status"] != "BUILD" and server

    server = eventually(built, "the boot to end", 180)
    admin.delete_server(server["id"])
    if kernel_can_limit("outbound"):
        assert server["status"] == "ACTIVE"
    else:
        assert "cannot limit a guest's outbound traffic" in server["fault"]["message"]
