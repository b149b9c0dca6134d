from placement import service as placement
from tests.kit.compute import compute, delete, record, show
from tests.kit.waiting import race


def create(admin, name, zone=None):
    body = {"aggregate": {"name": name, "availability_zone": zone}}
    return compute(admin).post("/os-aggregates", body, status=200).json()["aggregate"]


def act(admin, aggregate, action, status=200, **arguments):
    return compute(admin).post(f"/os-aggregates/{aggregate['id']}/action", {action: arguments}, status=status)


def test_membership_is_mirrored_in_placement(admin, hosts):
    rack, host = create(admin, "rack"), hosts["cell1-host1"]
    assert act(admin, rack, "add_host", host=host.name).json()["aggregate"]["hosts"] == [host.name]
    assert rack["uuid"] in placement.cloud().provider(str(host.uuid)).aggregates
    act(admin, rack, "add_host", 409, host=host.name)
    compute(admin).delete(f"/os-aggregates/{rack['id']}", status=400)
    act(admin, rack, "remove_host", host=host.name)
    assert rack["uuid"] not in placement.cloud().provider(str(host.uuid)).aggregates
    compute(admin).delete(f"/os-aggregates/{rack['id']}", status=200)


def test_metadata_merges_and_holds_the_zone(admin):
    rack = create(admin, "rack")
    act(admin, rack, "set_metadata", metadata={"a": "1", "b": "2"})
    changed = act(admin, rack, "set_metadata", metadata={"a": None, "availability_zone": "east"}).json()[
        "aggregate"
    ]
    assert (changed["metadata"], changed["availability_zone"]) == (
        {"b": "2", "availability_zone": "east"},
        "east",
    )
    act(admin, rack, "set_metadata", 400, metadata={"availability_zone": "east:1"})


def test_a_host_never_joins_two_zones(admin, hosts):
    zones = [create(admin, zone, zone) for zone in ("east", "west", "north")]
    joins = race(
        *(lambda zone=zone: act(admin, zone, "add_host", None, host="cell1-host1") for zone in zones)
    )
    assert sorted(response.status_code for response in joins) == [200, 409, 409]
    rack = create(admin, "rack")
    act(admin, rack, "add_host", host="cell1-host1")
    compute(admin).put(
        f"/os-aggregates/{rack['id']}", {"aggregate": {"availability_zone": "south"}}, status=400
    )


def test_a_zone_holds_the_servers_that_ask_for_it(admin, member, boot):
    east = create(admin, "east", "east")
    act(admin, east, "add_host", host="cell2-host2")
    listed = compute(member).get("/os-availability-zone").json()["availabilityZoneInfo"]
    assert [(zone["zoneName"], zone["hosts"]) for zone in listed] == [("east", None), ("nova", None)]
    server = boot(member, availability_zone="east")
    assert record(server).host == "cell2-host2"
    act(admin, east, "remove_host", 409, host="cell2-host2")
    compute(admin).put(
        f"/os-aggregates/{east['id']}", {"aggregate": {"availability_zone": "west"}}, status=400
    )
    delete(member, server)
    act(admin, east, "remove_host", host="cell2-host2")


def test_a_server_that_asked_for_no_zone_follows_its_host(admin, member, boot):
    server, east = boot(member), create(admin, "east", "east")
    for action, zone in (("add_host", "east"), ("remove_host", "nova")):
        act(admin, east, action, host=record(server).host)
        assert show(member, server)["OS-EXT-AZ:availability_zone"] == zone


def test_a_zone_is_available_while_any_of_its_hosts_is_enabled(admin, member, hosts):
    act(admin, create(admin, "east", "east"), "add_host", host="cell2-host2")
    for name in ("cell1-host1", "cell2-host2"):
        compute(admin).put(f"/os-services/{hosts[name].service_uuid}", {"status": "disabled"}, status=200)
    for person, path in ((member, "/os-availability-zone"), (admin, "/os-availability-zone/detail")):
        zones = compute(person).get(path, status=200).json()["availabilityZoneInfo"]
        assert {zone["zoneName"]: zone["zoneState"]["available"] for zone in zones} == {
            "east": False,
            "nova": True,
        }
