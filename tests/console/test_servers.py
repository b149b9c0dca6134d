import pytest

from cloudsite.console import screens
from cloudsite.console.pages import server_menu
from cloudsite.images.models import Image
from cloudsite.network.models import FloatingIp, Port, SecurityGroup
from cloudsite.network.seed import seed_public
from cloudsite.volumes.models import Volume
from compute.api.refusals import REFUSED_ACTIONS
from compute.api.server_actions.registry import registered
from compute.models import InstanceMapping, ServerGroup
from compute.workflows.deletion import RECLAIM_INTERVAL
from tests.console.visiting import Visitor
from tests.kit.compute import check_books, record, show
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume

DIALOG_OF = {
    "os-start": "start-servers",
    "os-stop": "stop-servers",
    **{name: f"{name}-servers" for name in ("reboot", "pause", "unpause", "suspend", "resume", "shelve")},
    **{name: f"{name}-servers" for name in ("unshelve", "unrescue", "unlock", "restore")},
    **{name: f"{name}-server" for name in ("resize", "rebuild", "rescue", "lock", "evacuate")},
    "shelveOffload": "offload-servers",
    "confirmResize": "confirm-servers",
    "revertResize": "revert-servers",
    "forceDelete": "destroy-servers",
    "os-migrateLive": "migrate-servers",
    "migrate": "move-server",
    "createImage": "snapshot-server",
    "createBackup": "back-up-server",
    "os-resetState": "reset-state",
    "injectNetworkInfo": "replug-servers",
    "addSecurityGroup": "join-group",
    "removeSecurityGroup": "leave-group",
    "addFloatingIp": "add-floating-ip",
    "removeFloatingIp": "disassociate-ip",
    "os-getVNCConsole": "open-screen",
    "os-getSerialConsole": "open-serial",
}


@pytest.fixture
def outside(routing, network):
    return seed_public()


def test_every_action_of_the_api_has_a_dialog():
    assert {f"do/{name}" for name in DIALOG_OF.values()} <= screens.declared.keys()
    assert set(registered) - DIALOG_OF.keys() - REFUSED_ACTIONS.keys() == {"os-getConsoleOutput"}


def test_a_server_goes_through_every_state_by_the_buttons_that_its_page_offers(admin, boot, set_option):
    set_option(RECLAIM_INTERVAL, 3600)
    server, visitor, used = boot(admin, name="web"), Visitor(admin), set()
    for dialog, fields, status in (
        *(("stop-servers", {}, "SHUTOFF"), ("start-servers", {}, "ACTIVE")),
        *(("reboot-servers", {}, "ACTIVE"), ("reset-servers", {}, "ACTIVE")),
        *(("pause-servers", {}, "PAUSED"), ("unpause-servers", {}, "ACTIVE")),
        *(("suspend-servers", {}, "SUSPENDED"), ("resume-servers", {}, "ACTIVE")),
        *(("rescue-server", {}, "RESCUE"), ("unrescue-servers", {}, "ACTIVE")),
        *(("resize-server", {"flavor": "m1.small"}, "VERIFY_RESIZE"), ("confirm-servers", {}, "ACTIVE")),
        *(("move-server", {}, "VERIFY_RESIZE"), ("revert-servers", {}, "ACTIVE")),
        *(("shelve-servers", {}, "SHELVED_OFFLOADED"), ("unshelve-servers", {}, "ACTIVE")),
        *(("migrate-servers", {}, "ACTIVE"), ("replug-servers", {}, "ACTIVE")),
        *(("snapshot-server", {}, "ACTIVE"), ("back-up-server", {}, "ACTIVE")),
        *(("reset-state", {"state": "error"}, "ERROR"), ("rebuild-server", {}, "ACTIVE")),
        *(("lock-server", {"reason": "Mine"}, "ACTIVE"), ("unlock-servers", {}, "ACTIVE")),
        ("edit-server", {"description": "The shop"}, "ACTIVE"),
        ("tag-server", {"tags": "a, b c,"}, "ACTIVE"),
        ("describe-server", {"metadata": "role = db\r\n\r\nq=a=b"}, "ACTIVE"),
        *(("delete-servers", {}, "SOFT_DELETED"), ("restore-servers", {}, "ACTIVE")),
        *(("delete-servers", {}, "SOFT_DELETED"), ("destroy-servers", {}, "DELETED")),
    ):
        assert f'data-dialog="/do/{dialog}?id={server}">' in visitor.panel("server", id=server), dialog
        visitor.ask(dialog, server, status=200 if dialog == "rescue-server" else 204, **fields)
        run_operations()
        assert record(server).status == status, dialog
        used.add(dialog)
    kept = record(server)
    assert (kept.size.name, kept.description, kept.tags) == ("m1.small", "The shop", ["a", "b c"])
    assert kept.metadata == {"role": "db", "q": "a=b"}
    assert Image.objects.filter(name__in=["web-snapshot", "web-backup"], status="active").count() == 2
    assert {name for names in server_menu.MENU.values() for name in names} - used == {"evacuate-server"}
    check_books()


def test_metadata_that_a_line_cannot_hold_is_left_alone_and_a_bad_line_is_named(member, boot):
    server, visitor = boot(member, metadata={"key": "two\nlines", "old": "1"}), Visitor(member)
    form = visitor.open("describe-server", server)
    assert "“nonsense” must be key=value" in form.send(400, metadata="nonsense")
    form.send(metadata="new=2")
    assert show(member, server)["metadata"] == {"key": "two\nlines", "new": "2"}


def test_a_launch_with_a_volume_and_a_floating_ip_ends_with_the_ssh_command(
    member, hosts, flavors, images, storage, outside
):
    Image.objects.update(properties={"os_distro": "debian"})
    visitor = Visitor(member)
    visitor.ask("launch", name="web", volume="Boot from a new", size=2, floating_ip="A new")
    run_operations()
    server, floating = str(InstanceMapping.objects.get().uuid), FloatingIp.objects.get()
    assert Volume.objects.values_list("name", "size", "status").get() == ("web-root", 2, "in-use")
    said = visitor.read(f"/servers/{server}")
    assert f"ssh debian@{floating.ip}" in said and "No rule of web lets TCP 22 in from the internet" in said
    visitor.ask("add-rule", SecurityGroup.objects.get().pk)
    assert "No rule" not in visitor.read(f"/servers/{server}")
    assert "These volumes are kept: web-root." in visitor.open("delete-servers", server).text


def test_an_images_property_cannot_put_a_command_in_the_ssh_line(member, boot):
    server = boot(member)
    Image.objects.update(properties={"os_admin_user": "x; rm -rf ~ #"})
    assert "ssh USER@10.0." in Visitor(member).panel("connect", id=server)


def test_a_refused_launch_gives_its_floating_ips_back(member, hosts, flavors, image, outside):
    visitor = Visitor(member)
    assert "over the project's quota" in visitor.ask(
        "launch", status=403, name="web", floating_ip="A new", count=11
    )
    visitor.ask("create-network", name="island", cidr="192.168.0.0/24")
    assert "No router joins" in visitor.ask(
        "launch", status=400, name="web", network="island", floating_ip="A new"
    )
    assert not FloatingIp.objects.exists() and not InstanceMapping.objects.exists()


def test_several_servers_get_a_floating_ip_each_and_one_can_take_a_volume_that_exists(
    member, hosts, flavors, image, storage, outside
):
    visitor, volume = Visitor(member), make_volume(member, name="data")
    assert visitor.ask("launch", name="web", floating_ip="A new", count=2) == "Created 2 servers."
    assert FloatingIp.objects.exclude(port_id=None).values("port_id").distinct().count() == 2
    visitor.ask("launch", name="db", volume="Attach data", protected=True)
    run_operations()
    volume.refresh_from_db()
    assert record(volume.attachment.server_id).metadata == {"HA_Enabled": "True"}


def test_interfaces_groups_and_floating_ips_are_changed_on_the_servers_page(member, boot, outside):
    server, visitor = boot(member, name="web"), Visitor(member)
    first = Port.objects.get(device_id=server)
    visitor.ask("create-network", name="lan", cidr="192.168.0.0/24")
    assert (
        visitor.ask("attach-interface", server, network="lan", fixed_ip="192.168.0.9")
        == "Added an interface on lan to web."
    )
    visitor.ask("create-group", name="open")
    visitor.ask("join-group", server, group="open")
    visitor.ask("leave-group", f"{server}/{SecurityGroup.objects.get(name='default').pk}")
    assert {each["name"] for each in show(member, server)["security_groups"]} == {"open"}
    assert (
        "its last group"
        in visitor.open("leave-group", f"{server}/{SecurityGroup.objects.get(name='open').pk}").text
    )
    visitor.ask("add-floating-ip", f"{server}/{first.pk}")
    form = visitor.open("detach-interface", f"{server}/{first.pk}")
    assert FloatingIp.objects.get(port_id=first.pk).ip in form.text
    form.send()
    run_operations()
    assert [each["addr"] for listed in show(member, server)["addresses"].values() for each in listed] == [
        "192.168.0.9"
    ]


def test_the_image_that_is_a_shelved_servers_disk_is_not_deleted(member, boot):
    server, visitor = boot(member, name="web"), Visitor(member)
    visitor.ask("shelve-servers", server)
    run_operations()
    assert "the only disk of web" in visitor.ask("delete-image", record(server).shelf_image_id, status=409)


def test_a_launch_joins_a_server_group_and_a_rebuild_takes_a_new_keypair(
    member, hosts, flavors, image, network
):
    visitor = Visitor(member)
    visitor.ask("create-server-group", name="apart")
    visitor.ask("launch", name="web", count=2, server_group="apart")
    run_operations()
    first, second = (str(each.uuid) for each in InstanceMapping.objects.all())
    assert record(first).host != record(second).host and "web-1 web-2" in visitor.read("/server-groups")
    visitor.ask("add-keypair", status=200, name="laptop")
    visitor.ask("rebuild-server", first, keypair="laptop")
    run_operations()
    assert record(first).key_name == "laptop"
    visitor.ask("delete-server-group", ServerGroup.objects.get().uuid)
    assert not ServerGroup.objects.exists()


def test_an_images_user_can_be_set_for_the_ssh_command(admin, boot, image):
    server, visitor = boot(admin), Visitor(admin)
    visitor.ask("edit-image", image, properties="os_admin_user=ops")
    assert "ssh ops@" in visitor.panel("connect", id=server)
