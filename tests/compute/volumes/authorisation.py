from cloudsite.volumes.store import snapshots
from tests.compute.volumes.looking import attached
from tests.kit.authorisation import EVERYONE, MEMBERS, READERS, scene
from tests.kit.compute import root_on_volume
from tests.kit.operations import run_operations
from tests.kit.volumes import make_volume


@scene("/compute/v2.1", version="compute 2.96")
def with_volumes(member, boot, image, storage):
    server = boot(member)
    return {
        "server_id": server,
        "on_volume": boot(member, **root_on_volume(image)),
        "volume_id": str(attached(member, server).id),
        "free": str(make_volume(member).id),
        "image": image,
    }


ALL = "/servers/{server_id}/os-volume_attachments"
ONE = f"{ALL}/{{volume_id}}"
NEW = {"volumeId": "{free}", "device": "/dev/vdb", "tag": "data", "delete_on_termination": True}
CHANGED = {"volumeId": "{volume_id}", "delete_on_termination": True}
ON_VOLUME = {"name": "web", "flavorRef": "1", "networks": "none"}
ON_VOLUME |= root_on_volume("{image}", delete_on_termination=True, tag="root", device_name="vda")

with_volumes.case(f"GET {ALL}?limit=5&offset=0", READERS, hidden="stranger")
with_volumes.case(f"POST {ALL}", MEMBERS, {"volumeAttachment": NEW}, hidden="stranger")
with_volumes.case(f"GET {ONE}", READERS, hidden="stranger")
with_volumes.case(f"PUT {ONE}", MEMBERS, {"volumeAttachment": CHANGED}, hidden="stranger")
with_volumes.case(f"DELETE {ONE}", MEMBERS, hidden="stranger")
with_volumes.case("POST /servers", "admin member stranger", {"server": ON_VOLUME})
with_volumes.case(
    "POST /servers/{server_id}/action",
    MEMBERS,
    {"createImage": {"name": "copy"}},
    hidden="stranger",
    server_id="{on_volume}",
)


@scene("/compute/v2.1", version="compute 2.35")
def volume_proxies(member, storage):
    snapshot = snapshots.create(make_volume(member), member.caller.user_id, force=False)
    run_operations()
    return {"volume_id": str(make_volume(member).id), "snapshot_id": str(snapshot.id)}


VOLUME = {"size": 1, "display_name": "data", "metadata": {"role": "db"}, "availability_zone": "nova"}
SNAPSHOT = {"volume_id": "{volume_id}", "display_name": "monday", "force": False}

volume_proxies.case("POST /os-volumes", "admin member stranger", {"volume": VOLUME})
volume_proxies.case("POST /os-snapshots", MEMBERS, {"snapshot": SNAPSHOT}, hidden="stranger")
for path, one in (("/os-volumes", "{volume_id}"), ("/os-snapshots", "{snapshot_id}")):
    volume_proxies.case(f"GET {path}?limit=5&offset=0", EVERYONE)
    volume_proxies.case(f"GET {path}/detail", EVERYONE)
    volume_proxies.case(f"GET {path}/{one}", READERS, hidden="stranger")
    volume_proxies.case(f"DELETE {path}/{one}", MEMBERS, hidden="stranger")
