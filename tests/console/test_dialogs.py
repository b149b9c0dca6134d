import base64

from django.core.files.uploadedfile import SimpleUploadedFile

from baremetal.models import Allocation, Node
from cloudsite.core.db import cells
from cloudsite.identity.models import Grant, Project, Role, User
from cloudsite.images.models import Image
from cloudsite.network.models import Network
from compute.models import Flavor, InstanceMapping, Keypair
from compute.store import quotas
from placement import service as placement
from tests.console.visiting import Visitor
from tests.kit.compute import act, check_books, record, show
from tests.kit.migrations import advance, latest, stall, statuses
from tests.kit.operations import run_operations, unfinished


def test_a_refused_launch_keeps_what_was_typed_and_then_succeeds(member, hosts, flavors, image, network):
    visitor = Visitor(member)
    order = {"name": "web", "image": image, "flavor": "2", "network": network, "user_data": "a\r\nb"}
    refusal = visitor.do("launch", status=403, count=50, **order)
    assert (
        "over the project&#x27;s quota" in refusal
        and 'value="web"' in refusal
        and 'value="2" selected' in refusal
    )
    assert not InstanceMapping.objects.exists()
    assert visitor.do("launch", count=1, **order) == "Created web."
    assert {each.user_id for each in unfinished()} == {member.user_id}
    run_operations()
    server = record(InstanceMapping.objects.get().uuid)
    assert (server.status, base64.b64decode(server.user_data)) == ("ACTIVE", b"a\nb\n")


def test_a_bulk_action_names_its_servers_and_passes_over_those_it_cannot_change(member, boot):
    web, db, stopped = (boot(member, name=name) for name in ("web", "db", "idle"))
    act(member, stopped, "os-stop")
    visitor = Visitor(member)
    question = visitor.get("/do/stop-servers", id=[web, db, stopped]).text
    assert "Stop 2 of 3 servers?" in question and "It is shutoff." in question
    assert visitor.do("stop-servers", [web, db, stopped]) == "Stopping 2 of 3 servers. Left out: 1."
    run_operations()
    assert show(member, web)["status"] == show(member, db)["status"] == "SHUTOFF"
    assert "Delete web?" in visitor.get("/do/delete-servers", id=web).text
    visitor.do("delete-servers", web)
    run_operations()
    assert record(web).status == "DELETED"
    assert 'web <span class="status idle">Deleted' in visitor.whole(f"/servers/{web}")


def test_migrations_are_queued_aborted_together_and_forced(admin, boot, hosts):
    servers = [boot(admin, host="cell1-host1") for _ in range(3)]
    stall(hosts["cell1-host1"])
    visitor = Visitor(admin)
    for server in servers:
        visitor.do("migrate-servers", server)
    advance()
    assert visitor.do("abort-queued", "cell1-host1") == "Aborted 2 migrations."
    visitor.do("force-migration", f"{servers[0]}/{latest(servers[0]).pk}")
    run_operations()
    assert statuses(*map(latest, servers)) == ["completed", "cancelled", "cancelled"]
    assert "ended already" in visitor.do("abort-migration", f"{servers[0]}/1", status=404)
    assert "Cancelled" in visitor.panel("moves")
    check_books()


def test_cells_and_hosts_are_disabled_and_put_back(admin, hosts):
    visitor, host = Visitor(admin), hosts["cell1-host1"]
    visitor.do("disable-cell", "cell1")
    visitor.do("disable-host", host.name, reason="Fans")
    host.refresh_from_db()
    assert cells.find("cell1").disabled and host.disabled_reason == "Fans"
    visitor.do("enable-cell", "cell1")
    visitor.do("restore-host", host.name)
    host.refresh_from_db()
    assert not cells.find("cell1").disabled and not host.disabled


def test_nodes_are_enrolled_imported_powered_allocated_and_released(admin):
    def inventory(text):
        return SimpleUploadedFile("nodes.csv", f"name,driver,resource_class\n{text}\n".encode())

    visitor = Visitor(admin)
    assert "needs it" in visitor.do("enrol-node", status=400, name="n", driver="redfish", resource_class="x")
    visitor.do("enrol-node", name="one", driver="fake-hardware", resource_class="small", provide="on")
    assert "Line 2" in visitor.do("import-nodes", status=400, inventory=inventory("two,nothing,big"))
    good = "two,fake-hardware,big"
    assert "1 created" in visitor.do("import-nodes", status=200, inventory=inventory(good), dry_run="on")
    assert Node.objects.count() == 1
    visitor.do("import-nodes", inventory=inventory(good))
    visitor.do("provide-node", "two")
    run_operations()
    visitor.do("power-node", "one", change="power on")
    visitor.do("begin-maintenance", "two", reason="Disk")
    run_operations()
    visitor.do("allocate-node", name="fine", resource_class="small")
    visitor.do("allocate-node", name="hopeless", resource_class="big")
    assert "waits for a conductor" in visitor.panel("allocations")
    run_operations()
    assert dict(Allocation.objects.values_list("name", "state")) == {"fine": "active", "hopeless": "error"}
    assert "maintenance" in visitor.panel("allocations")
    assert ">hopeless</a>" in visitor.panel("work") and ">one</a>" in visitor.panel("work")
    visitor.do("release-allocation", "fine")
    visitor.do("end-maintenance", "two")
    assert not Node.objects.filter(maintenance=True).exists()
    assert Node.objects.values_list("power_state", "instance_uuid").get(name="one") == ("power on", None)


def test_a_project_is_created_staffed_limited_and_deleted(admin):
    visitor = Visitor(admin)
    visitor.do("create-project", name="lab")
    visitor.do("create-user", name="ann", password="correct horse")
    lab, ann = Project.objects.get(name="lab"), User.objects.get(name="ann")
    role = Role.objects.get(name="member")
    assert "No user has that name" in visitor.do("grant-role", lab.id, status=400, user="x", role=role.id)
    visitor.do("grant-role", lab.id, user="ann", role=role.id)
    visitor.do("edit-quota", lab.id, instances=3, cores=-1, ram=1024)
    visitor.do("edit-project", lab.id, name="lab2", enabled="on")
    visitor.do("edit-user", ann.id, name="anne", enabled="on")
    assert User.objects.get(name="anne").password_hash == ann.password_hash
    assert quotas.standings(lab.id)["instances"].limit == 3
    visitor.do("revoke-role", f"{lab.id}/{ann.id}/{role.id}")
    assert not Grant.objects.filter(user=ann).exists()
    visitor.do("delete-user", admin.user_id, status=409)
    visitor.do("delete-user", ann.id)
    assert visitor.do("delete-project", lab.id) == "Deleted lab2."
    assert (Project.objects.count(), User.objects.count()) == (1, 1)


def test_images_networks_keypairs_and_flavors_are_created_edited_and_deleted(admin, member):
    def upload(disk_format, status):
        file = SimpleUploadedFile("disk", b"\0" * 1024)
        fields = {"name": "disk", "visibility": "private", "disk_format": disk_format, "file": file}
        return visitor.do("upload-image", status=status, **fields)

    visitor = Visitor(member)
    upload("raw", 204)
    image = Image.objects.get(status="active")
    visitor.do("edit-image", image.id, status=403, name="disk", visibility="public")
    visitor.do("edit-image", image.id, name="base", visibility="private")
    assert visitor.do("delete-image", image.id) == "Deleted base."

    visitor.do("create-network", status=400, name="lan", cidr="nonsense")
    visitor.do("create-network", name="lan", cidr="192.168.0.0/24", shared="on")
    network = Network.objects.get(shared=False)
    visitor.do("edit-network", network.id, name="wan")
    assert visitor.do("delete-network", network.id) == "Deleted wan."

    assert "PRIVATE KEY" in visitor.do("add-keypair", status=200, name="made")
    visitor.do("add-keypair", name="copy", public_key=Keypair.objects.get().public_key)
    visitor.do("delete-keypair", "made")
    assert Keypair.objects.get().name == "copy"

    Visitor(admin).do("create-flavor", name="big", vcpus=8, memory_mb=1024, root_gb=1)
    Visitor(admin).do("edit-flavor", Flavor.objects.get().flavorid, description="Roomy")
    assert "Roomy" in visitor.panel("flavors")
    Visitor(admin).do("delete-flavor", Flavor.objects.get().flavorid)
    assert not Flavor.objects.exists() and not Network.objects.exists()


def test_a_backfill_is_started_and_paused(admin):
    visitor = Visitor(admin)
    visitor.do("start-backfill", "create_incomplete_consumers")
    assert "Pause create_incomplete_consumers" in visitor.panel("upgrade")
    visitor.do("pause-backfill", "create_incomplete_consumers")
    assert not unfinished()


def test_an_audit_repairs_only_what_its_preview_showed(admin, boot):
    shown, later = boot(admin), boot(admin)
    visitor = Visitor(admin)
    placement.release(shown)
    assert shown in visitor.whole("/audit", run=1)
    form = visitor.open("repair")
    placement.release(later)
    assert form.send() == "1 repaired."
    assert placement.holdings_of([shown, later]).keys() == {shown}
