"""The files of TripleO, Bifrost and NetBox, as they are."""

import pytest
import yaml

from baremetal import inventory, sealing
from baremetal.inventory import BadInventory
from baremetal.models import Node
from tests.baremetal.building import SAMPLES, make_node

TRIPLEO, BIFROST, NETBOX = (
    (SAMPLES / name).read_text() for name in ("tripleo.json", "bifrost.yaml", "netbox.csv")
)


def bmcs():
    return [(node.driver, sealing.opened(node, "driver_info")) for node in Node.objects.order_by("pk")]


def login(prefix, *values):
    keys = ("address", "username", "password", "port", "priv_level")
    return {f"{prefix}_{key}": value for key, value in zip(keys, values, strict=False) if value}


@pytest.mark.parametrize("content", [TRIPLEO, BIFROST, NETBOX], ids=["tripleo", "bifrost", "netbox"])
def test_a_second_import_changes_nothing(import_file, content):
    import_file(content)
    assert "0 created, 0 updated" in import_file(content)


def test_tripleos_nodes_have_their_bmcs_sizes_and_ports(import_file):
    assert "Read as a file of TripleO's. Not imported: kernel_id.\n" in import_file(TRIPLEO)
    assert bmcs() == [
        ("redfish", login("redfish", "192.0.2.50:8443", "root", "first")),
        ("ipmi", login("ipmi", "192.0.2.51", "admin", "second", "6230", "OPERATOR")),
        ("ipmi", login("ipmi", "192.0.2.51", None, None, "6231")),
    ]
    node = Node.objects.get(name="elm-0")
    assert node.properties == {
        "cpus": 8,
        "memory_mb": 16384,
        "local_gb": 200,
        "cpu_arch": "x86_64",
        "capabilities": "profile:control,secure_boot:true",
        "root_device": {"serial": "S1"},
    }
    assert node.ports.values_list("physical_network", "pxe_enabled").get() == ("ctlplane", False)
    assert "elm-0: updated (ports)" in import_file(TRIPLEO.replace("ctlplane", "provisioning"))
    assert node.ports.get().physical_network == "provisioning"


def test_a_tripleo_node_with_no_name_is_known_by_its_port_or_its_bmc(import_file):
    import_file(TRIPLEO)
    moved = TRIPLEO.replace("6230", "6239").replace("Not cabled yet", "Cabled")
    assert "0 created, 2 updated, 1 unchanged" in import_file(moved)
    with pytest.raises(BadInventory, match="Its BMC is on line"):
        import_file(TRIPLEO.replace("6231", "6230"))


def test_bifrosts_nodes_have_their_bmcs_and_sizes_and_none_of_ansibles_variables(import_file):
    output = import_file(BIFROST)
    assert "Not imported: host_groups, ansible_ssh_pass.\n" in output
    assert bmcs()[0] == ("ipmi", login("ipmi", "192.0.2.60", "admin", "0042", "623"))
    assert bmcs()[1][0] == "redfish"
    assert bmcs()[1][1].items() >= login("redfish", "192.0.2.61", "admin", "third").items()
    node = Node.objects.get(name="fir-0")
    assert (node.properties["memory_mb"], node.properties["local_gb"]) == (8192, 100)
    assert (node.extra, node.ports.get().address) == ({"ipv4_address": "198.51.100.60"}, "52:54:00:f0:00:01")
    assert "not-for-us" not in output + str(list(Node.objects.values()))


def test_a_bridged_bmc_is_refused_and_not_taken_for_its_enclosure(import_file):
    with pytest.raises(BadInventory, match="Line 3: IPMI bridging is not supported"):
        import_file(BIFROST.replace("ipmi_target_channel: null", "ipmi_bridging: single"))


def test_netboxs_servers_have_the_oob_ip_as_their_bmc_and_other_devices_are_named(import_file):
    assert import_file(NETBOX).splitlines()[2:] == [
        "tor-b1: skipped",
        "Line 4: tor-b1: It has no OOB IP, which is its BMC.",
        "Read as a file of NetBox's. Not imported: Status, Tenant, Role, IP Address, Owner, Warranty.",
        "2 created, 0 updated, 0 unchanged, 1 skipped.",
    ]
    assert bmcs() == [("redfish", login("redfish", address)) for address in ("192.0.2.70", "[2001:db8::71]")]
    node = Node.objects.get(name="gum-01")
    assert (node.owner, node.description, node.extra) == (None, "Spare", {"comments": "Noisy, but sound"})
    assert node.properties == {
        "site": "Eastgate",
        "rack": "B1",
        "serial_number": "G01",
        "vendor": "Examplar",
        "model": "EX-1",
    }


def test_netboxs_export_without_its_oob_ips_is_refused(import_file):
    with pytest.raises(BadInventory, match="No device has an OOB IP"):
        import_file(NETBOX, "--ignore", "OOB IP")


def test_a_file_that_names_no_driver_leaves_a_node_on_ipmi(import_file):
    make_node("gum-01", driver="ipmi", driver_info={"ipmi_address": "192.0.2.9"})
    import_file(NETBOX)
    import_file("name,password\ngum-01,new")
    assert bmcs()[0] == ("ipmi", login("ipmi", "192.0.2.70", None, "new"))


def test_netboxs_unnamed_and_repeated_devices_are_skipped_like_its_other_devices(import_file):
    rows = "a,192.0.2.1/24,redfish\n,,redfish\npdu,,redfish\npdu,,redfish"
    assert "1 created, 0 updated, 0 unchanged, 3 skipped" in import_file(f"Name,OOB IP,driver\n{rows}")


def test_two_rows_are_never_merged_into_one_node(import_file):
    import_file("name,driver,mac\na,fake-hardware,52:54:00:00:00:01")
    rows = '[{"name": "a", "pm_addr": "192.0.2.1"},\n{"pm_addr": "192.0.2.2", "mac": "52:54:00:00:00:01"}]'
    with pytest.raises(BadInventory, match="Line 2: It is node a, and so is line 1"):
        import_file(rows)


@pytest.mark.parametrize(
    ("row", "driver_info"),
    [
        (
            "pm_addr: 'https://bmc/redfish/v1', pm_port: 8000",
            {"redfish_address": "https://bmc:8000/redfish/v1"},
        ),
        ("pm_addr: 'bmc:8000', pm_port: 8000", {"redfish_address": "bmc:8000"}),
        ("driver_info: {redfish_address: 'https://a', drac_address: a}", None),
        ("driver_info: {console: {port: 1}, boot: {port: 2}}", None),
        ("driver_info: {redfish_address: a, redfish_password: ''}", {"redfish_address": "a"}),
    ],
)
def test_driver_info_is_rewritten_only_where_it_must_be(row, driver_info):
    (entry,) = inventory.read(f"- {{name: a, {row}}}".encode())
    assert entry.fields["driver_info"] == (driver_info or yaml.safe_load(row)["driver_info"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- {name: a, pm_type: idrac, pm_addr: bmc, pm_port: 623}", "Port 623 is IPMI's"),
        (f"{BIFROST}fir-2:\n", "'fir-2' has no keys"),
        ("Name,Status,Location,Role,Type,BMC pasword\na,,,,,x", "'BMC pasword' is not a known column"),
    ],
    ids=["port", "empty node", "not netbox's"],
)
def test_what_is_in_doubt_is_refused(content, message):
    with pytest.raises(BadInventory, match=message):
        inventory.read(content.encode())
