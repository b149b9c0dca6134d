from tests.kit.compute import compute


def test_each_listed_version_is_served_where_it_says(anonymous):
    listed = anonymous.get("/compute/", status=200).json()["versions"]
    assert [(each["id"], each["version"]) for each in listed] == [("v2.0", ""), ("v2.1", "2.96")]
    for each in listed:
        path = each["links"][0]["href"].removeprefix("http://testserver")
        assert anonymous.get(path, status=200).json()["version"]["links"] == each["links"]


def test_the_old_root_takes_no_microversion(member, flavors):
    flavor = member.at("compute 2.96").get("/compute/v2/flavors/1", status=200).json()["flavor"]
    assert "description" not in flavor
    assert "itemNotFound" in member.get("/compute/v2/nothing", status=404).json()


def test_a_url_may_name_the_tokens_project_and_no_other(member, stranger, flavors):
    for root in ("v2", "v2.1"):
        path = f"/compute/{root}/{member.project_id}"
        assert member.get(f"{path}/flavors/1", status=200).json()["flavor"]["name"] == "m1.tiny"
        stranger.get(f"{path}/flavors/1", status=400)
        member.get(f"{path}/{member.project_id}/flavors", status=404)


def test_the_old_header_picks_the_version_and_is_echoed(member):
    response = member.get("/compute/v2.1/flavors", headers={"X-OpenStack-Nova-API-Version": "2.55"})
    assert response["X-OpenStack-Nova-API-Version"] == "2.55"
    assert response["X-Compute-Request-Id"] == response["X-OpenStack-Request-Id"]
    compute(member, "2.97").get("/flavors", status=406)


def test_old_clients_find_images_and_networks_by_name(member, image, network):
    (found,) = compute(member, "2.35").get("/images/detail?name=hello").json()["images"]
    assert (found["id"], found["status"]) == (image, "ACTIVE")
    (found,) = compute(member, "2.35").get("/os-networks").json()["networks"]
    assert (found["id"], found["label"]) == (network, "private")
    compute(member, "2.36").get("/images", status=404)


def test_a_route_that_needs_a_missing_service_names_it(member):
    assert "VPN service" in compute(member, "2.1").post("/os-cloudpipe", {}, status=400).text
