"""Hosts that are reached over ssh, over TLS, and as an unprivileged user's session."""

import shutil

import pytest
from django.core.management import call_command

from compute.drivers import HostUnreachable
from compute.drivers.libvirt.connection import connect
from tests.kit.compute import act, delete, record, show
from tests.kit.waiting import eventually
from tests.libvirt import keys
from tests.libvirt.building import assert_nothing_left
from tests.libvirt.lab import USER_ID

pytestmark = pytest.mark.libvirt


def add(name, uri):
    return call_command("host", "add", name, "--cell=cell1", f"--libvirt={uri}")


def console_of(person, server):
    def line():
        said = act(person, server, "os-getConsoleOutput", {}, status=200, run=False).json()["output"]
        return said.endswith("\n") and said

    return eventually(line, "a line on its console")


@pytest.mark.parametrize("way", ["over_ssh", "over_tls"])
def test_a_remote_host_boots_a_guest_shows_its_console_log_and_deletes_it(lab, member, boot_anywhere, way):
    machine = lab.machines[0]
    assert "Security groups" not in add("real1", getattr(machine, way)())
    server = boot_anywhere(member)
    assert show(member, server)["status"] == "ACTIVE"
    assert console_of(member, server) == "Cloudsite booted hello.\n"
    delete(member, server)
    assert_nothing_left(machine, server)


@pytest.mark.parametrize(
    "over_ssh", [False, pytest.param(True, marks=pytest.mark.extended)], ids=["socket", "ssh"]
)
def test_another_users_session_keeps_its_guests_in_that_users_home(lab, member, boot_anywhere, over_ssh):
    machine = lab.machines[over_ssh]  # Each finds a session that has no pool yet.
    uri, pool = machine.session(over_ssh=over_ssh), machine.home / ".local/share/libvirt/images/cloudsite"
    add("session", uri)
    server = boot_anywhere(member, networks="none")
    assert show(member, server)["status"] == "ACTIVE"
    assert console_of(member, server) == "Cloudsite booted hello.\n"
    (folder,) = pool.glob(f"{server}.*")
    assert folder.stat().st_uid == USER_ID
    delete(member, server)
    assert not folder.exists() and connect(uri).listAllDomains() == []


def test_a_client_whose_certificate_the_host_does_not_trust_is_told_so(cloud, lab, tmp_path):
    pki = tmp_path / "pki"
    keys.make_authority(pki)
    keys.certify(pki, pki, "client")
    shutil.copy(lab.pki / "cacert.pem", pki)
    with pytest.raises(HostUnreachable, match="certificate"):
        add("real1", lab.machines[0].over_tls().replace(str(lab.pki), str(pki)))


@pytest.mark.extended
def test_a_guest_migrates_live_between_hosts_that_are_reached_over_ssh(lab, admin, boot_anywhere):
    source, destination = lab.machines
    for machine in lab.machines:
        add(machine.name, machine.over_ssh())
    server = boot_anywhere(admin, host=source.name)
    said = console_of(admin, server)

    act(admin, server, "os-migrateLive", {"host": None, "block_migration": "auto"})
    assert (show(admin, server)["status"], record(server).host) == ("ACTIVE", destination.name)
    assert console_of(admin, server) == said
    assert f"from {source.address} " in (destination.folder / "sshd.log").read_text()
    assert_nothing_left(source, server)
    delete(admin, server)
