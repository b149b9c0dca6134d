from uuid import uuid4

from cloudsite.network.models import Port
from compute.store import simulated_faults as faults
from tests.compute.actions.looking import guest, host_of
from tests.kit.compute import act, check_books, compute, delete, show


def neutron(person):
    return person.under("/network/v2.0")


def attach(person, server, status=200, **attachment):
    body = {"interfaceAttachment": attachment}
    return compute(person).post(f"/servers/{server}/os-interface", body, status=status).json()


def test_addresses_are_listed_by_network(member, boot):
    api, path = compute(member), f"/servers/{boot(member)}/ips"
    listed = api.get(path, status=200).json()["addresses"]
    assert listed["private"][0].keys() == {"version", "addr"}
    assert api.get(f"{path}/private", status=200).json() == listed
    api.get(f"{path}/other", status=404)


def test_interfaces_are_plugged_and_pulled_before_the_answer(member, boot, network):
    server = boot(member)
    own = neutron(member).post("/ports", {"port": {"network_id": network}}, status=201).json()["port"]["id"]
    made = attach(member, server, net_id=network)["interfaceAttachment"]["port_id"]
    attach(member, server, port_id=own)
    assert guest(server).port_ids[1:] == [made, own]
    path = f"/servers/{server}/os-interface"
    assert len(compute(member).get(path, status=200).json()["interfaceAttachments"]) == 3
    assert "tag" not in compute(member, "2.69").get(f"{path}/{own}", status=200).json()["interfaceAttachment"]

    for port in (made, own):
        compute(member).delete(f"{path}/{port}", status=202)
    assert len(guest(server).port_ids) == 1
    assert list(Port.objects.filter(pk__in=[made, own]).values_list("device_id", flat=True)) == [""]
    compute(member).delete(f"{path}/{own}", status=404)
    check_books()


def test_a_bad_attachment_is_refused(member, stranger, boot, network):
    server, theirs = boot(member), guest(boot(stranger)).port_ids[0]
    attach(member, server, 404, net_id=str(uuid4()))
    attach(member, server, 404, port_id=theirs)
    attach(member, server, 409, port_id=guest(server).port_ids[0])
    attach(member, server, 400, net_id=network, port_id=theirs)
    attach(member, server, 400, fixed_ips=[{"ip_address": "10.0.0.9"}])
    attach(member, server, 400, net_id=network, tag="data")
    compute(member).delete(f"/servers/{server}/os-interface/{theirs}", status=404)


def test_a_port_that_the_host_cannot_plug_is_given_back(member, boot):
    server = boot(member)
    faults.inject(host_of(server), "attach_port")
    assert "simulated fault" in attach(member, server, 409)["conflictingRequest"]["message"]
    assert Port.objects.count() == 1
    check_books()


def test_a_port_that_the_host_cannot_pull_keeps_its_address(member, boot):
    server = boot(member)
    faults.inject(host_of(server), "detach_port")
    compute(member).delete(f"/servers/{server}/os-interface/{guest(server).port_ids[0]}", status=409)
    assert show(member, server)["addresses"]


def test_a_server_joins_and_leaves_a_security_group(member, boot):
    server = boot(member)
    group = neutron(member).post("/security-groups", {"security_group": {"name": "web"}}, status=201).json()
    rule = {"security_group_id": group["security_group"]["id"], "direction": "ingress", "protocol": "tcp"}
    neutron(member).post("/security-group-rules", {"security_group_rule": rule}, status=201)
    act(member, server, "addSecurityGroup", {"name": "web"})
    act(member, server, "removeSecurityGroup", {"name": "default"})
    act(member, server, "removeSecurityGroup", {"name": "default"}, status=404)
    [shown] = (
        compute(member).get(f"/servers/{server}/os-security-groups", status=200).json()["security_groups"]
    )
    assert shown["name"] == "web"
    assert [(each["from_port"], each["to_port"], each["ip_range"]) for each in shown["rules"]] == [
        (1, 65535, {"cidr": "0.0.0.0/0"})
    ]


def test_security_groups_change_during_any_action_but_a_delete(member, boot):
    server = boot(member)
    act(member, server, "os-stop", run=False)
    act(member, server, "removeSecurityGroup", {"name": "default"}, run=False)
    delete(member, server, run=False)
    for action in ("addSecurityGroup", "removeSecurityGroup"):
        refusal = act(member, server, action, {"name": "default"}, status=409, run=False)
        assert "task_state deleting" in refusal.text
