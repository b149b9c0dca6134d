"""Debian's own cloud-init and sshd, on OVN. Each boot takes minutes under emulation, so tests share it."""

import base64
import json
import subprocess

import pytest

from tests.kit.waiting import eventually
from tests.libvirt.images import built
from tests.libvirt.on_ovn import ReachableServer
from tests.libvirt.servers import upload

pytestmark = [pytest.mark.libvirt, pytest.mark.extended, pytest.mark.timeout(1800)]

DISK_GB = 3
USER_DATA = """#cloud-config
manage_etc_hosts: true
ssh_genkeytypes: [ed25519]  # An RSA key alone would take most of a minute.
write_files:
  - {path: /etc/greeting, content: grüße}
runcmd:
  - [touch, /run/user-data-ran]
"""


class Debian(ReachableServer):
    patience = 600  # The host first takes and checks a whole image.

    def __init__(self, cloud, lab, ovn, folder, firmware, networks):
        self.firmware, self.key, self.known_hosts = firmware, folder / "key", folder / "known_hosts"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        keypair = {"name": firmware, "public_key": self.key.with_suffix(".pub").read_text()}
        cloud.admin.post("/compute/v2.1/os-keypairs", json={"keypair": keypair}, expect=200)
        image = upload(cloud.admin, built("make-debian"), hw_firmware_type=firmware)
        fields = {"key_name": firmware, "user_data": base64.b64encode(USER_DATA.encode()).decode()}
        super().__init__(cloud, lab, ovn, image, flavor="debian", networks=networks, **fields)

    def wait_for_cloud_init(self):
        """And trust the host key that it printed, as a careful user would."""
        try:
            eventually(lambda: " finished at " in self.console(), "cloud-init to finish", seconds=1200)
        finally:
            print(said := self.console())
        (key,) = (line for line in said.splitlines() if line.startswith("ssh-ed25519 "))
        self.known_hosts.write_text(f"{self.floating_ip} {key}\n")

    def ssh(self, command):
        options = ["BatchMode=yes", "IdentitiesOnly=yes", f"UserKnownHostsFile={self.known_hosts}"]
        login = ["-F", "none", "-i", self.key, *(f"-o{each}" for each in options)]
        client = [*self.ovn.outside.enter, "ssh", *login, f"debian@{self.floating_ip}", command]
        return subprocess.run(client, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@pytest.fixture(scope="module")
def flavor(cloud_on_ovn):
    flavor = {"name": "debian", "ram": 512, "vcpus": 1, "disk": DISK_GB}
    cloud_on_ovn.admin.post("/compute/v2.1/flavors", json={"flavor": flavor}, expect=200)


@pytest.fixture(scope="module")
def networks(cloud_on_ovn):
    """`private`, and one without DHCP, whose addresses and routes only the config drive can tell."""

    def create(kind, **fields):
        created = cloud_on_ovn.admin.post(f"/network/v2.0/{kind}s", json={kind: fields}, expect=201)
        return created.json()[kind]["id"]

    (private,) = cloud_on_ovn.admin.get("/network/v2.0/networks?name=private").json()["networks"]
    static = create("network", name="static")
    routes = [{"destination": "192.168.8.0/24", "nexthop": "192.168.7.254"}]
    create(
        "subnet",
        network_id=static,
        enable_dhcp=False,
        ip_version=4,
        cidr="192.168.7.0/24",
        host_routes=routes,
    )
    create("subnet", network_id=static, enable_dhcp=False, ip_version=6, cidr="fd00:7::/64")
    return [{"uuid": private["id"]}, {"uuid": static}]


@pytest.fixture(scope="module", params=["bios", "uefi"])
def debian(request, cloud_on_ovn, lab, chassis_lab, flavor, networks, tmp_path_factory):
    server = Debian(cloud_on_ovn, lab, chassis_lab, tmp_path_factory.mktemp("ssh"), request.param, networks)
    try:
        server.wait_for_cloud_init()
        yield server
    finally:
        server.admin.delete_server(server.id)


def test_its_key_logs_in_over_a_floating_ip(debian):
    assert debian.ssh("sudo whoami") == "root"


def test_it_boots_by_the_firmware_that_its_image_names(debian):
    assert debian.ssh("[ -d /sys/firmware/efi ] && echo uefi || echo bios") == debian.firmware


def test_cloud_init_reads_the_config_drive_without_a_complaint(debian):
    result = json.loads(debian.ssh("cat /run/cloud-init/result.json"))["v1"]
    assert result["datasource"].startswith("DataSourceConfigDrive")
    assert result["errors"] == []
    assert debian.ssh("sudo grep -F '[WARNING]' /var/log/cloud-init.log || true") == ""
    assert debian.ssh("hostname; cat /var/lib/cloud/data/instance-id").split() == ["web", debian.id]


def test_it_takes_its_user_data(debian):
    assert debian.ssh("cat /etc/greeting /run/user-data-ran") == "grüße"


def test_its_root_grows_to_fill_the_flavors_disk(debian):
    assert 0.9 * DISK_GB < int(debian.ssh("findmnt -bno SIZE /")) / 2**30 < DISK_GB


def test_each_card_has_its_ports_addresses_and_mtu(debian):
    cards = {card["address"]: card for card in json.loads(debian.ssh("ip -json address"))}
    ports = debian.find("ports", device_id=debian.id)
    assert len(ports) == 2
    for port in ports:
        card = cards[port["mac_address"]]
        addresses = {each["local"] for each in card["addr_info"] if each["scope"] == "global"}
        assert addresses == {each["ip_address"] for each in port["fixed_ips"]}
        assert card["mtu"] == 1442


def test_it_has_its_subnets_routes_and_one_default_of_each_version(debian):
    routes = json.loads(debian.ssh("ip -json route show table all"))
    assert sorted((route["dst"], route["gateway"]) for route in routes if "gateway" in route) == [
        ("192.168.8.0/24", "192.168.7.254"),
        ("default", "10.0.0.1"),
        ("default", "fd00:7::1"),
    ]
