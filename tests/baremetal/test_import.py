import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from baremetal import inventory, sealing
from baremetal.inventory import BadInventory
from baremetal.models import Node, Port
from tests.baremetal.building import BATCHES, SAMPLES, allocate, make_node
from tests.kit.operations import run_operations

CSV = (SAMPLES / "inventory.csv").read_text(encoding="utf-8")
HEADER, _, ROWS = CSV.partition("\n")
NODES = json.loads((SAMPLES / "inventory.json").read_bytes())["nodes"]


def meaning(content):
    entries = inventory.read(content if isinstance(content, bytes) else content.encode())
    return [(entry.fields, entry.traits, entry.mac_addresses) for entry in entries]


def separated_by(separator):
    return CSV.replace(",", separator).replace(f"Zürich{separator}", "Zürich,")


SAVED = {
    "yaml": (SAMPLES / "inventory.yaml").read_bytes(),
    "json": (SAMPLES / "inventory.json").read_bytes(),
    "json lines": "\n".join(map(json.dumps, NODES)),
    "bom and crlf": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons in windows-1252": separated_by(";").encode("cp1252"),
    "tabs in utf-16": separated_by("\t").encode("utf-16"),
    "utf-16-le with no mark": CSV.encode("utf-16-le"),
    "utf-16-be with no mark": CSV.encode("utf-16-be"),
    "separator hint": "sep=;\n" + separated_by(";"),
    "title and blank rows": f'Inventory: "2026, by name\n,,,\n\n{HEADER}\n,,,,\n{ROWS}\n\n',
    "headings": HEADER.title().replace("_", " ").replace(",", " , ") + "\n" + ROWS,
    "totals and a code fence": f"```csv\n{CSV}Total,,,,,,,136,,,\n```\n",
    "grouped digits": CSV.replace("524288", '"524,288"').replace(",64,", ",64.0,"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_an_inventory_means_the_same(form):
    assert meaning(SAVED[form]) == meaning(CSV)


def test_valid_utf_8_is_never_taken_for_windows_1252():
    assert meaning("name,rack\na,São \u200b") == meaning("name,rack\na,São".encode("cp1252"))


@pytest.mark.parametrize(
    "content",
    [CSV.encode("utf-32-le"), "名前".encode("utf-16")[:-1], b"\xef\xbb\xbf#\n" + CSV.encode("cp1252")],
)
def test_a_file_whose_encoding_is_in_doubt_is_refused(content):
    with pytest.raises(BadInventory, match="Save it as UTF-8"):
        meaning(content)


def test_every_spelling_of_a_mac_address_is_understood():
    for spelling in (
        *("00:1B:21:0A:0B:0C", "00-1b-21-0a-0b-0c", "001b.210a.0b0c", "001B210A0B0C", "001b21-0a0b0c"),
        *("0:1b:21:a:b:c", "00 1b 21 0a 0b 0c", "0x001b210a0b0c", "'001b210a0b0c"),
    ):
        assert meaning(f"name;MAC 1\nn;{spelling}")[0][2] == ["00:1b:21:0a:0b:0c"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nname,mac\na,\n\nb,5.25E+11", "Line 6: mac: '5.25e+11' is not a MAC address"),
        (
            "name,resorce class\na,b",
            "Line 1: 'resorce class' is not a known column. Did you mean resource_class?",
        ),
        ("name,cpus\na,16.000", "Line 2: cpus: '16.000' may mean 16 or 16000"),
        ("name,traits\na,CUSTOM_A,CUSTOM_B", "Line 2: Column 3 has a value but no heading"),
        ("name,rack\na,1\na,2", "Line 3: The name a is on line 2 too"),
        ("name,class\na,gpu\nb,GPU", "Line 3: The resource class 'GPU' is spelled 'gpu' above"),
        ('name,rack\na,"1\nb,2', "Line 2: The quotes in this row do not pair up"),
        ("- name: a\n- name: b\n  traits: [gpu]", "Line 2: traits: 'GPU' is not a trait"),
        ("- name: a\n  password: *hunter2", "Line 2: This is not valid YAML: found undefined alias. Quote"),
        ('[{"name": "a"},\n {"rack": 1}]', "Line 2: It needs a name or a UUID"),
        ('[{"name": "a", "name": "b"}]', "Line 1: The key 'name' is given twice"),
        ("", "No header row was found"),
    ],
)
def test_a_fault_is_named_by_line(content, message):
    with pytest.raises(BadInventory) as refusal:
        meaning(content)
    assert message in refusal.value.message


@given(
    st.sampled_from(["yaml", "json", "bom and crlf"]),
    st.integers(0, 900),
    st.integers(0, 9),
    st.binary(max_size=4),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(form, position, cut, noise):
    try:
        outcome = meaning(SAVED[form][:position] + noise + SAVED[form][position + cut :])
    except BadInventory as refusal:
        outcome = refusal.problems
    assert outcome


def test_an_import_can_be_tried_run_twice_and_run_with_changes(import_file):
    assert "nothing was written: 3 created" in import_file(CSV, "--dry-run")
    assert not Node.objects.exists()

    assert "3 created, 0 updated, 0 unchanged" in import_file(CSV)
    node = Node.objects.get(name="gpu-02")
    assert (node.driver, node.provision_state, node.traits) == ("redfish", "enroll", ["CUSTOM_GPU"])
    assert sealing.opened(node, "driver_info")["redfish_password"] == "0123"
    assert node.properties == {"cpus": 64, "memory_mb": 524288, "rack": "a2"} and node.ports.count() == 2

    assert import_file(CSV) == "0 created, 0 updated, 3 unchanged.\n"
    assert import_file(CSV.replace("hunter2", "hunter3")).startswith(
        "web-01: updated (driver_info.redfish_password)\n"
    )


def test_every_bad_row_is_named_and_then_nothing_is_imported(import_file):
    Port.objects.create(node=make_node("old"), address="52:54:00:00:00:01")
    rows = "good,fake-hardware,\nbad name,fake-hardware,\nc,ipmi,\nd,redfish,\ne,fake-hardware,525400000001"
    with pytest.raises(BadInventory) as refusal:
        import_file(f"name,driver,mac\n{rows}")
    assert [problem.line for problem in refusal.value.problems] == [3, 4, 5, 6]
    assert "belongs to node old" in refusal.value.message
    assert Node.objects.count() == 1


def test_provide_makes_imported_nodes_available(import_file):
    import_file("name,driver,cost\na,fake-hardware,9", "--provide", "--ignore=Cost")
    run_operations()
    assert Node.objects.values_list("provision_state", "power_state").get() == ("available", "power off")


def test_one_run_names_faults_of_every_kind_and_every_bad_cell_of_a_row(import_file):
    rows = [
        "a,fake-hardware,gold,,1",
        "b,fake-hardware,gold,52:54,many",
        "c,redfsh,gold,,1",
        "b,fake-hardware,gold,,1",
        "d,fake-hardware,Gold,,1",
        "e,redfish,gold,,1",
    ]
    with pytest.raises(BadInventory) as refusal:
        import_file("\n".join(["name,driver,class,mac,cpus", *rows]))
    assert [problem.line for problem in refusal.value.problems] == [3, 4, 5, 6, 7]
    assert "is not a MAC address" in refusal.value.problems[0].message
    assert "is not a whole number" in refusal.value.problems[0].message
    assert not Node.objects.exists()


def test_bad_rows_past_those_that_are_explained_are_still_named():
    with pytest.raises(BadInventory, match=r"And 11 more, on lines 202 to 211, 213\."):
        meaning("\n".join(["name,cpus", *(f"n{number},x" for number in range(210)), "good,1", "last,x"]))


def test_a_row_that_begins_with_a_hash_is_imported_or_named(import_file):
    rows = "# A comment,,\n#N/A,a,fake-hardware\n#2,b,fake-hardware\nr3,c,fake-hardware"
    assert import_file(f"rack,name,driver\n{rows}").splitlines() == [
        "a: created",
        "c: created",
        "Line 4: It begins with #, so it was taken for a comment. If it is a node, remove the #.",
        "2 created, 0 updated, 0 unchanged.",
    ]
    with pytest.raises(BadInventory, match="Line 2: rack: #REF! is a spreadsheet's error"):
        import_file("rack,name\n#REF!,a")


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        ("name,rack\na,1\n\nname,rack,row\nb,1,1", "Line 2: It is above the header"),
        ('{"nodes": [{"name": "a"}], "spares": [{"name": "b"}]}', "Line 1: 'spares' was not imported"),
    ],
)
def test_nodes_outside_the_table_are_named(content, remark):
    assert remark in "".join(inventory.load(content.encode()).remarks)


def test_an_allocated_node_keeps_what_it_was_chosen_for_until_it_is_free(import_file, api):
    make_node("a", traits=["CUSTOM_ASKED", "CUSTOM_OTHER"])
    allocation = allocate(api, traits=["CUSTOM_ASKED"])
    content = "name,class,traits,rack\na,silver,CUSTOM_NEW,r9"
    assert import_file(content).splitlines()[:2] == [
        "a: updated (properties.rack, traits)",
        "Line 2: a: It is allocated, so it keeps its resource_class, trait CUSTOM_ASKED. "
        "Import again when it is free.",
    ]
    held = Node.objects.values_list("resource_class", "traits")
    assert held.get() == ("gold", ["CUSTOM_ASKED", "CUSTOM_NEW"])
    api.delete(f"/allocations/{allocation['uuid']}", status=204)
    import_file(content)
    assert held.get() == ("silver", ["CUSTOM_NEW"])


def test_a_batchs_node_keeps_the_property_that_it_was_spread_by(import_file, admin):
    make_node("a", properties={"rack": "r1"})
    admin.post(BATCHES, {"resource_class": "gold", "count": 1, "spread_by": "rack"}, status=201)
    run_operations()
    assert "it keeps its properties.rack" in import_file("name,rack\na,r2")
    assert Node.objects.get().properties == {"rack": "r1"}
