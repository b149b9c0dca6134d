from cloudsite.volumes.models import Message
from cloudsite.volumes.store import messages
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, PUBLIC, READERS, scene
from tests.kit.operations import run_operations
from tests.kit.volumes import cinder, make_volume

WRITERS = "admin member stranger"
SERVER = "7f0c6c1e-5a53-4f0b-9d0c-3a1f6b1f2c44"


@scene("/volume", version="volume 3.45")
def volumes(storage, admin, member):
    api, operator = cinder(member), cinder(admin)

    def made(api, path, body):
        [thing] = api.post(path, body).json().values()
        return thing

    volume, spare, reserved, used, offered = (make_volume(member, metadata={"k": "v"}) for _ in range(5))
    snapshot = made(api, "/snapshots", {"snapshot": {"volume_id": str(volume.id), "metadata": {"k": "v"}}})
    run_operations()
    api.post(f"/volumes/{volume.id}/action", {"os-set_image_metadata": {"metadata": {"k": "v"}}}, status=200)
    api.post(f"/volumes/{used.id}/action", {"os-attach": {"host_name": "h", "mountpoint": "/a"}}, status=202)
    transfer = made(api, "/os-volume-transfer", {"transfer": {"volume_id": str(offered.id)}})
    messages.tell(volume, "extend", "The back end is full.")
    private = made(operator, "/types", {"volume_type": {"name": "private", "is_public": False}})["id"]
    operator.post(f"/types/{private}/action", {"addProjectAccess": {"project": "another"}}, status=202)
    operator.post("/types", {"volume_type": {"name": "plain"}}, status=200)
    return {
        "volume_id": volume.id,
        "spare": spare.id,
        "reserved": reserved.id,
        "used": used.id,
        "snapshot_id": snapshot["id"],
        "attachment_id": made(api, "/attachments", {"attachment": {"volume_uuid": str(reserved.id)}})["id"],
        "transfer_id": transfer["id"],
        "auth_key": transfer["auth_key"],
        "message_id": Message.objects.get().id,
        "type_id": made(operator, "/types", {"volume_type": {"name": "t", "extra_specs": {"k": "v"}}})["id"],
        "private": private,
        "project_id": member.project_id,
        "key": "k",
        "name": storage.name,
        "class_name": "default",
    }


def case(line, *arguments, **options):
    volumes.case(line.replace(" ", " /v3", 1), *arguments, **options)


def owned(line, *arguments, **options):
    case(line, *arguments, hidden="stranger", **options)


def action(name, arguments=None, allowed=MEMBERS, on="{volume_id}", **options):
    owned("POST /volumes/{volume_id}/action", allowed, {name: arguments}, volume_id=on, **options)


ABOUT = {"name": "data", "description": "For the database."}
METADATA = {"metadata": {"role": "database"}}

volumes.case("GET ", PUBLIC)
for path in ("extensions", "resource_filters?resource=volume", "os-availability-zone", "limits", "messages"):
    case(f"GET /{path}", EVERYONE)
for path in ("volumes", "snapshots", "attachments", "os-volume-transfer"):
    case(f"GET /{path}", EVERYONE)
    case(f"GET /{path}/detail", EVERYONE)
for path in ("backups", "backups/detail"):
    case(f"GET /{path}", EVERYONE)
    for method in ("POST", "PUT", "DELETE"):
        case(f"{method} /{path}", EVERYONE, status=400)
for method in ("GET", "POST", "PUT", "DELETE"):
    case(f"{method} /groups", EVERYONE, status=400)

case('GET /volumes/summary?metadata={"k":"v"}&name~=a&bootable=false&offset=0&all_tenants=1', EVERYONE)
NEW = {"size": 1, "volume_type": "t", "availability_zone": "nova", "multiattach": False, **ABOUT, **METADATA}
case("POST /volumes", WRITERS, {"volume": NEW})
owned("GET /volumes/{volume_id}", READERS)
owned("PUT /volumes/{volume_id}", MEMBERS, {"volume": ABOUT | METADATA})
owned("DELETE /volumes/{volume_id}?cascade=true", MEMBERS)
owned("DELETE /volumes/{volume_id}?force=true", ADMINS, volume_id="{spare}")

action("os-extend", {"new_size": 2})
action("revert", {"snapshot_id": "{snapshot_id}"})
action("os-retype", {"new_type": "plain", "migration_policy": "never"})
action("os-set_bootable", {"bootable": True})
action("os-update_readonly_flag", {"readonly": True})
action("os-show_image_metadata", allowed=READERS)
action("os-set_image_metadata", {"metadata": {"min_ram": "64"}})
action("os-unset_image_metadata", {"key": "k"})
action("os-volume_upload_image", {"image_name": "copy", "disk_format": "qcow2", "visibility": "shared"})
action("os-reset_status", {"status": "error", "attach_status": "detached"}, ADMINS)
action("os-force_delete", None, ADMINS, on="{spare}")
action("os-reserve")
action("os-unreserve", on="{reserved}")
action("os-attach", {"instance_uuid": SERVER, "mountpoint": "/dev/vdb", "mode": "ro"})
action("os-begin_detaching", on="{used}")
action("os-roll_detaching", on="{used}")
action("os-detach", {"attachment_id": "{attachment_id}"}, on="{reserved}")
action("os-force_detach", {"connector": None}, ADMINS, on="{used}")
for name in ("initialize_connection", "terminate_connection", "migrate_volume", "migrate_volume_completion"):
    action(f"os-{name}", allowed=READERS, status=400)
action("os-unmanage", allowed=READERS, status=400)

SNAPSHOT = "/snapshots/{snapshot_id}"
owned("POST /snapshots", MEMBERS, {"snapshot": {"volume_id": "{used}", "force": True, **ABOUT, **METADATA}})
owned(f"GET {SNAPSHOT}", READERS)
owned(f"PUT {SNAPSHOT}", MEMBERS, {"snapshot": ABOUT})
owned(f"DELETE {SNAPSHOT}", MEMBERS)
owned(f"POST {SNAPSHOT}/action", ADMINS, {"os-reset_status": {"status": "error"}})
owned(f"POST {SNAPSHOT}/action", ADMINS, {"os-force_delete": None})
for name in ("os-unmanage", "os-update_snapshot_status"):
    owned(f"POST {SNAPSHOT}/action", READERS, {name: None}, status=400)

for path in ("/volumes/{volume_id}/metadata", f"{SNAPSHOT}/metadata"):
    owned(f"GET {path}", READERS)
    owned(f"POST {path}", MEMBERS, METADATA)
    owned(f"PUT {path}", MEMBERS, METADATA)
    owned(f"GET {path}/{{key}}", READERS)
    owned(f"PUT {path}/{{key}}", MEMBERS, {"meta": {"k": "new"}})
    owned(f"DELETE {path}/{{key}}", MEMBERS)

ATTACHMENT = "/attachments/{attachment_id}"
owned("POST /attachments", MEMBERS, {"attachment": {"volume_uuid": "{spare}", "instance_uuid": SERVER}})
owned(f"GET {ATTACHMENT}", READERS)
owned(f"PUT {ATTACHMENT}", MEMBERS, status=400)
owned(f"DELETE {ATTACHMENT}", MEMBERS)
owned(f"POST {ATTACHMENT}/action", MEMBERS, {"os-complete": None})

TRANSFER = "/os-volume-transfer/{transfer_id}"
owned("POST /os-volume-transfer", MEMBERS, {"transfer": {"volume_id": "{spare}", "name": "gift"}})
owned(f"GET {TRANSFER}", READERS)
owned(f"DELETE {TRANSFER}", MEMBERS)
case(f"POST {TRANSFER}/accept", WRITERS, {"accept": {"auth_key": "{auth_key}"}})

owned("GET /messages/{message_id}", READERS)
owned("DELETE /messages/{message_id}", MEMBERS)

TYPE = "/types/{type_id}"
case("GET /types?is_public=None", EVERYONE)
case("POST /types", ADMINS, {"volume_type": {**ABOUT, "is_public": False, "extra_specs": {"a": "b"}}})
case(f"GET {TYPE}", EVERYONE)
case(f"PUT {TYPE}", ADMINS, {"volume_type": {**ABOUT, "is_public": False}})
case(f"DELETE {TYPE}", ADMINS)
case(f"GET {TYPE}/extra_specs", EVERYONE)
case(f"POST {TYPE}/extra_specs", ADMINS, {"extra_specs": {"a": "b"}})
case(f"GET {TYPE}/extra_specs/{{key}}", ADMINS, hidden="member reader stranger")
case(f"PUT {TYPE}/extra_specs/{{key}}", ADMINS, {"k": "new"})
case(f"DELETE {TYPE}/extra_specs/{{key}}", ADMINS)
case(f"GET {TYPE}/os-volume-type-access", ADMINS, type_id="{private}")
case(f"POST {TYPE}/action", ADMINS, {"addProjectAccess": {"project": "{project_id}"}}, type_id="{private}")
case(f"POST {TYPE}/action", ADMINS, {"removeProjectAccess": {"project": "another"}}, type_id="{private}")

QUOTAS = "/os-quota-sets/{project_id}"
case(f"GET {QUOTAS}?usage=true", READERS)
case(f"PUT {QUOTAS}?skip_validation=false", ADMINS, {"quota_set": {"volumes": 20, "backups": 0}})
case(f"DELETE {QUOTAS}", ADMINS)
case(f"GET {QUOTAS}/defaults", READERS)
case("GET /os-quota-class-sets/{class_name}", ADMINS)
case("PUT /os-quota-class-sets/{class_name}", EVERYONE, status=400)

case("GET /scheduler-stats/get_pools?detail=true&volume_type=plain", ADMINS)
for path in ("capabilities/{name}", "os-services", "os-hosts", "os-hosts/{name}"):
    case(f"GET /{path}", ADMINS)
