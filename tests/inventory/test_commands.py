import io
import json

import pytest
from django.core.management import call_command

from cloudsite.core.db import cells
from cloudsite.core.db.models import Cell
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from compute.models import Host, HostMapping
from placement import service as placement
from tests.kit.compute import delete, record
from tests.kit.hosts import enter_worker


def manage(line):
    output = io.StringIO()
    call_command(*line.split(), stdout=output)
    return output.getvalue()


def test_a_cells_life(cloud, admin, member, boot_anywhere, monkeypatch):
    cloud.cluster.create_database("newcomer")
    url = cloud.cluster.url("newcomer")
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{url}\n"))
    said = manage("cell add cell3 -") + manage("host add a b --cell cell3")
    server = boot_anywhere(member)
    assert record(server).cell == "cell3"

    said += manage("cell list") + manage("cell list --json") + admin.get("/cloudsite/v1/cells/cell3").text
    assert "newcomer" not in said + Cell.objects.get(name="cell3").sealed_url

    with pytest.raises(Conflict, match="still holds servers"):
        manage("cell remove cell3")
    with pytest.raises(Conflict, match="holds 1"):
        manage(f"host remove {record(server).host}")
    delete(member, server)
    manage("host remove a")
    manage("cell remove cell3")
    assert ("cell3" in cells.names(), placement.cloud().tree_of) == (False, {})
    assert "in service" in manage(f"cell add cell3 {url}")


def test_a_database_is_known_by_its_content_whatever_its_url(cloud, hosts):
    def another_url(alias):
        return cloud.urls[alias].replace("127.0.0.1", "localhost")

    with pytest.raises(Conflict, match="holds a cell's hosts"):
        manage(f"cell add cell3 {another_url('cell1')}")
    with pytest.raises(Conflict, match="control database"):
        manage(f"cell add cell3 {another_url('default')}")
    for other in ("cell0", "cell2"):
        with pytest.raises(Conflict, match="not the database of cell cell1"):
            manage(f"cell move cell1 {another_url(other)}")
    manage(f"cell move cell1 {another_url('cell1')}")
    assert "cell1-host1" in manage("host list") and "unknown" not in manage("host list")


def test_a_disabled_cell_takes_no_new_servers_until_it_is_enabled(member, boot):
    manage("cell disable cell1")
    assert {record(boot(member)).cell for _ in range(3)} == {"cell2"}
    assert "disabled" in manage("cell list").splitlines()[2]
    manage("cell enable cell1")
    assert record(boot(member)).cell == "cell1"


@pytest.mark.parametrize(
    ("line", "refusal"),
    [
        ("cell remove cell0", BadRequest),
        ("cell disable cell0", BadRequest),
        ("cell disable nowhere", NotFound),
        ("cell add cell3 nonsense", BadRequest),
        ("cell add cell3 sqlite:///no/such/folder/cell3.db", BadRequest),
        ("host add a --cell nowhere", NotFound),
        ("host add a --cell cell1 --simulated --libvirt qemu+ssh://node.invalid/system", BadRequest),
        ("host list --cell nowhere", NotFound),
        ("host remove nothing", NotFound),
    ],
)
def test_a_mistake_is_refused(cloud, line, refusal):
    with pytest.raises(refusal):
        manage(line)


def test_beside_a_real_host_a_simulated_one_needs_its_flag(hosts):
    Host.objects.using("cell2").filter(name="cell2-host2").update(driver="libvirt")
    with pytest.raises(Conflict, match=r"real host, cell2-host2.*--libvirt URI.*--simulated"):
        manage("host add a --cell cell1 --vcpus 4")
    assert not HostMapping.objects.filter(name="a").exists()
    assert "Host a is in cell cell1" in manage("host add a --cell cell1 --simulated")


def test_a_down_cells_hosts_must_be_known_to_be_simulated(fragile_cloud, hosts):
    mapping = HostMapping.objects.filter(name="cell2-host1")
    with fragile_cloud.outage("cell2", "stopped"):
        manage("host add a --cell cell1")
        mapping.update(description={"driver": "libvirt"})
        with pytest.raises(Conflict, match="real host, cell2-host1"):
            manage("host add b --cell cell1")
        mapping.update(description=None)
        with pytest.raises(Conflict, match=r"Cell cell2 is down.*--simulated"):
            manage("host add b --cell cell1")
        manage("host add b --cell cell1 --simulated")


def test_hosts_of_a_down_cell_are_listed_as_unknown(fragile_cloud, hosts):
    enter_worker()
    with fragile_cloud.outage("cell2", "stopped"):
        assert [host["state"] for host in json.loads(manage("host list --json"))] == ["up"] * 2 + [
            "unknown"
        ] * 2
        assert manage("host list --cell cell2").splitlines()[1].split()[:5] == [
            "cell2-host1",
            "cell2",
            "nova",
            "-",
            "unknown",
        ]
        assert "cell2: Its database cannot be reached." in manage("cell list")
