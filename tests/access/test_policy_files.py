"""Files of the kinds that Nova, Neutron and Glance operators have mean here what they meant there."""

from tests.images import building as glance
from tests.kit.compute import compute, show
from tests.network.building import Neutron

NEUTRON = """
"owner": "tenant_id:%(tenant_id)s"
"shared": "field:networks:shared=True"
"get_network": "role:admin or rule:owner or rule:shared"
"get_subnet": "role:admin or rule:owner"
"get_network:provider:network_type": "rule:admin_or_owner"
"create_network": ""
"create_port": "role:admin or rule:network_owner or rule:shared"
"create_port:mac_address": "rule:admin_or_network_owner"
"create_security_group_rule": "rule:sg_owner"
"create_port:device_owner": "not rule:network_device or rule:admin_or_network_owner"
"get_subnetpool": "rule:owner or rule:shared_subnetpools"
"create_router": "role:network_team"
"""
OLD_GLANCE = dict.fromkeys(("add_image", "get_image", "get_images", "modify_image", "delete_image"), "")


def test_neutrons_rules_are_applied_to_each_row(admin, member, stranger, set_policy):
    set_policy(NEUTRON)
    operator, neutron = Neutron(admin), Neutron(member)
    external = operator.create("network", name="external", **{"router:external": True})
    shared = operator.subnet(network=operator.create("network", name="shared", shared=True))
    own = neutron.subnet()
    Neutron(stranger).subnet()

    listed = {each["name"]: "provider:network_type" in each for each in neutron.list("network")}
    assert listed == {"shared": False, "net": True}
    assert len(operator.list("network")) == 4
    neutron.show("network", external, status=404)
    assert [each["id"] for each in neutron.list("subnet")] == [own["id"]]
    neutron.port(own, mac_address="52:54:00:00:00:01")
    neutron.port(shared, mac_address="52:54:00:00:00:01", status=403)
    port = neutron.port(shared)
    neutron.create("security_group_rule", security_group_id=port["security_groups"][0], direction="ingress")

    neutron.port(shared, device_owner="kuryr")
    neutron.port(shared, device_owner="network:dhcp", status=403)
    neutron.port(own, device_owner="network:dhcp")
    pools = [operator.create("subnetpool", prefixes=["10.8.0.0/16"], shared=each) for each in (True, False)]
    assert neutron.list("subnetpool") == pools[:1]
    neutron.create("router", status=403)


def test_a_rule_that_allows_anyone_does_not_reach_into_another_project(member, stranger, image, set_policy):
    set_policy(OLD_GLANCE | {"create_network": ""})
    api, theirs = member.under("/image/v2"), glance.create(stranger.under("/image/v2"))
    api.get(f"/images/{theirs['id']}", status=404)
    api.delete(f"/images/{image}", status=403)
    api.post("/images", {"name": "gift", "owner": stranger.project_id}, status=403)
    api.delete(f"/images/{glance.create(api)['id']}", status=204)
    Neutron(member).create("network", project_id=stranger.project_id, status=403)


def test_glances_rules_are_applied_to_each_image(member, images, order, set_policy):
    api = member.under("/image/v2")
    own = glance.create(api)["id"]

    def listed():
        return {each["id"] for each in api.get("/images", status=200).json()["images"]}

    set_policy({"get_image": "project_id:%(owner)s or project_id:%(member_id)s or 'public':%(visibility)s"})
    assert listed() == {own, *images}
    api.get(f"/images/{images[0]}", status=200)
    set_policy({"get_image": "project_id:%(owner)s"})
    assert listed() == {own}
    assert "could not be found" in compute(member).post("/servers", order(), status=400).text


def test_a_rule_for_owners_shows_the_host_of_ones_own_servers_only(member, stranger, boot, set_policy):
    own, theirs = boot(member), boot(stranger)
    attributes = "os_compute_api:os-extended-server-attributes"
    set_policy({"os_compute_api:servers:show": "role:reader", attributes: "rule:admin_or_owner"})
    assert "OS-EXT-SRV-ATTR:host" in show(member, own)
    assert "OS-EXT-SRV-ATTR:host" not in show(member, theirs)
