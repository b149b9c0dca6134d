import pytest

from cloudsite.network.models import FloatingIp, Network, Port, Router, Rule, SecurityGroup, Subnet
from cloudsite.network.seed import seed_public
from compute.models import Host
from tests.console.visiting import Visitor, text_of
from tests.kit.compute import act
from tests.network.building import Neutron


@pytest.fixture
def visitor(member, routing, network):
    seed_public()
    return Visitor(member)


@pytest.fixture
def tiers(visitor, member, boot):
    """The servers web and db, on the networks front and back, with no router yet."""
    for name, lan, cidr in (("web", "front", "192.168.1.0/24"), ("db", "back", "192.168.2.0/24")):
        visitor.ask("create-network", name=lan, cidr=cidr)
        boot(
            member,
            name=name,
            networks=[{"uuid": str(Network.objects.get(name=lan).pk), "fixed_ip": cidr.replace("0/24", "5")}],
        )


def reach(visitor, source, target, port="", protocol="", status=200):
    return text_of(
        visitor.panel("reach", status, **{"from": source}, to=target, port=port, protocol=protocol)
    )


def named(model, name):
    return model.objects.get(name=name).pk


def test_reaching_names_each_missing_route_and_then_the_rule(visitor, tiers):
    assert "no router has the address 192.168.1.1 on network front" in reach(visitor, "web", "db", 5432)
    visitor.ask("create-router", name="edge", gateway="No gateway", subnet="front")
    edge = named(Router, "edge")
    assert "Router edge has no route to 192.168.2.5. Connect that subnet" in reach(visitor, "web", "db", 5432)
    assert "has no route to the internet. Give it a gateway" in reach(visitor, "web", "internet", 443)
    visitor.ask("edit-router", edge, gateway="public")
    assert reach(visitor, "web", "The Internet", 443).startswith("Yes: TCP 443 from web to the internet")
    assert "no route to 192.168.2.0/24, so it is sent out" in reach(visitor, "web", "db", 5432)
    visitor.ask("connect-subnet", edge, subnet="back")
    said = reach(visitor, "web", "db", 5432)
    assert said.startswith("Yes:") and "lets it in, by its rule “all of IPv4 from group default”" in said

    Rule.objects.filter(direction="ingress").delete()
    group = named(SecurityGroup, "default")
    visitor.ask(
        "add-rule",
        group,
        traffic="tcp",
        ports="5000 - 5432",
        remote="A range",
        remote_ip_prefix="192.168.1.0/24",
    )
    assert "“TCP 5000-5432 from 192.168.1.0/24”" in reach(visitor, "192.168.1.5", "192.168.2.5", 5432)
    for asked in (
        ("web", "db", 5433),
        ("db", "web", 5432),
        ("web", "db", 5432, "udp"),
        ("web", "db", "", "icmp"),
    ):
        assert "No rule of" in reach(visitor, *asked), asked
    form = visitor.open("edit-router", edge)
    assert "All traffic through it stops" in form.send(200, admin_state_up=False)
    form.send()
    assert "Router edge is switched off" in reach(visitor, "web", "db", 5432)


def test_the_outside_reaches_a_server_only_by_a_floating_ip_and_a_rule(visitor, tiers):
    visitor.ask("create-router", name="edge", subnet="front")
    assert "It needs a floating IP" in reach(visitor, "internet", "web", 22)
    visitor.ask("allocate-ip")
    floating, group = FloatingIp.objects.get(), named(SecurityGroup, "default")
    assert "leads nowhere" in reach(visitor, "internet", floating.ip, 22)
    form = visitor.open("associate-ip", floating.pk)
    assert list(form.choices["port"]) == ["web · 192.168.1.5"]
    form.send()
    assert "No rule of web lets TCP 22 in from the internet" in reach(visitor, "internet", "web", 22)
    visitor.ask("add-rule", group, remote="A range", remote_ip_prefix="198.51.100.0/24")
    assert reach(visitor, "198.51.100.7", "web", 22).startswith(
        f"Yes: TCP 22 from 198.51.100.7 to web at {floating.ip}"
    )
    assert reach(visitor, "internet", "web", 22).startswith("No:")

    # By way of the outside, db comes from its router's address, which is in no group.
    visitor.ask("create-router", name="other", subnet="back")
    assert "No rule of web lets TCP 80 in from 172.24.4." in reach(visitor, "db", "web", 80)
    visitor.ask("add-rule", group, traffic="http")
    assert reach(visitor, "db", "web", 80).startswith("Yes:")
    assert "Whoever reaches web (192.168.1.5) through it" in visitor.open("release-ip", floating.pk).text
    visitor.ask("disassociate-ip", floating.pk)
    visitor.ask("release-ip", floating.pk)
    assert not FloatingIp.objects.exists()


def test_a_route_needs_a_way_back(visitor, member, tiers):
    for name, subnet in (("a", "front"), ("b", "back")):
        visitor.ask("create-router", name=name, gateway="No gateway", subnet=subnet)
    front = Subnet.objects.get(network__name="front")
    port = Neutron(member).port(
        {"network_id": str(front.network_id)}, fixed_ips=[{"ip_address": "192.168.1.9"}]
    )
    Neutron(member).act({"id": named(Router, "b")}, "add_router_interface", port_id=port["id"])
    assert "The reply may not get back. Router a has no route" in reach(visitor, "db", "web", 80)
    assert "a range, “via”" in visitor.ask("edit-router", named(Router, "a"), status=400, routes="nonsense")
    visitor.ask("edit-router", named(Router, "a"), routes="192.168.2.0/24 via 192.168.1.9")
    assert reach(visitor, "db", "web", 80).startswith("Yes:") and reach(visitor, "web", "db", 80).startswith(
        "Yes:"
    )


def test_reaching_tells_nothing_of_another_project_and_names_a_bad_end(visitor, member, stranger, boot):
    boot(member, name="web-1"), boot(member, name="web-2")
    theirs = Port.objects.get(device_id=boot(stranger, name="theirs")).addresses.get().ip
    assert f"{theirs} is another project's, whose rules decide" in reach(visitor, "web-1", theirs, 22)
    assert "Another project's router sends it on" in reach(visitor, "web-1", "internet", 22)
    assert "No server is called “theirs”" in reach(visitor, "web-1", "theirs", 22, status=400)
    assert "could be web-" in reach(visitor, "web", "internet", 22, status=400)
    assert "only IPv6" in reach(visitor, "web-1", "2001:db8::9", 22, status=400)
    assert "65535" in reach(visitor, "web-1", "web-2", 70000, status=400)
    visitor.panel("topology", 403, project=stranger.project_id)
    assert not {"theirs", "router1", theirs} & set(visitor.read("/topology").split())


def test_the_topology_runs_from_the_outside_to_the_servers(visitor, tiers):
    visitor.ask("create-router", name="edge", subnet="front")
    said = text_of(visitor.panel("topology"))
    assert (
        said.startswith("public 172.24.4.0/24") and "edge router front 192.168.1.0/24 web 192.168.1.5" in said
    )
    assert said.endswith("back 192.168.2.0/24 · no router db 192.168.2.5")


def test_what_was_made_can_be_taken_apart(visitor):
    visitor.ask("create-router", name="edge")
    router = named(Router, "edge")
    visitor.ask(
        "create-network",
        name="lan",
        cidr="192.168.0.0/24",
        router="edge",
        dns_nameservers="192.0.2.1, 192.0.2.2",
    )
    lan, first = named(Network, "lan"), Subnet.objects.get(network__name="lan")
    visitor.ask("add-subnet", lan, cidr="fd00:10::/64")
    assert "DNS 192.0.2.1, 192.0.2.2" in visitor.read(
        f"/networks/{lan}"
    ) and "Connected, at 192.168.0.1" in visitor.read("/routers")
    assert "Disconnect these subnets first" in visitor.ask("delete-router", router, status=409)
    visitor.ask("disconnect-subnet", f"{router}/{first.pk}")
    visitor.ask("delete-router", router)
    visitor.ask("delete-subnet", first.pk)
    visitor.ask("delete-network", lan)

    for name in ("a", "b"):
        visitor.ask("create-group", name=name)
    a, b = named(SecurityGroup, "a"), named(SecurityGroup, "b")
    assert "lower one first" in visitor.ask("add-rule", a, status=400, traffic="udp", ports="9-1")
    assert (
        visitor.ask("add-rule", a, traffic="icmp", remote="Any IPv6")
        == "a allows any ICMP from any IPv6 address."
    )
    visitor.ask("delete-rule", Rule.objects.get(security_group=a, direction="ingress").pk)
    visitor.ask("add-rule", a, remote="The IPv4 addresses of group b")
    visitor.ask("edit-group", a, name="front")
    assert "go with it. front TCP 22 from group b" in visitor.open("delete-group", b).text
    visitor.ask("delete-group", b)
    assert not (
        Rule.objects.filter(security_group=a, direction="ingress") or Router.objects.filter(name="edge")
    )


def test_renaming_a_router_leaves_its_gateway_alone(visitor):
    visitor.ask("create-router", name="edge")
    Router.objects.update(enable_snat=False)
    assert visitor.ask("edit-router", named(Router, "edge"), name="rim") == "Saved rim."
    assert not Router.objects.get(name="rim").enable_snat


def test_a_loose_port_is_deleted(visitor, member, network):
    port = Neutron(member).port({"network_id": network})
    assert f"/do/delete-loose-port?id={port['id']}" in visitor.whole(f"/networks/{network}")
    visitor.ask("delete-loose-port", port["id"])
    assert not Port.objects.filter(pk=port["id"]).exists()


def test_reaching_goes_by_what_is_really_there(visitor, member, stranger, boot):
    web, db = boot(member, name="web"), boot(member, name="db")
    ours, theirs = (Port.objects.get(device_id=each).addresses.get().ip for each in (web, boot(stranger)))
    Port.objects.filter(device_id=db).update(address_pairs=[["0.0.0.0/0", "fa:16:3e:00:00:01"]])
    assert "No rule of web lets TCP 22 in" in reach(visitor, theirs, "web", 22)
    for cell in ("cell1", "cell2"):
        Host.objects.using(cell).update(enforces_security_groups=False)
    assert "The host of web enforces no security group" in reach(visitor, theirs, "web", 22)
    assert reach(visitor, "web", "192.168.7.7", 22).startswith("Perhaps:")
    act(member, web, "os-stop")
    assert "but web is not running" in reach(visitor, "db", ours, 22)


def test_an_admin_makes_an_external_network(admin, routing):
    form = Visitor(admin).open("create-network")
    assert "letters, digits" in form.send(400, name="uplink", cidr="203.0.113.0/24", physical_network="a b")
    assert "which addresses are free" in form.send(400, physical_network="public")
    form.send(gateway_ip="203.0.113.254", pool="203.0.113.50 - 203.0.113.50")
    assert Visitor(admin).ask("allocate-ip") == "Allocated 203.0.113.50."
    Visitor(admin).ask("edit-subnet", Subnet.objects.get().pk, pool="203.0.113.50-203.0.113.51")
    assert Visitor(admin).ask("allocate-ip") == "Allocated 203.0.113.51."
