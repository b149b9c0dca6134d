"""Nova's os-volumes and os-snapshots."""

from cloudsite.volumes.models import Volume
from tests.kit.compute import attach, compute, detach
from tests.kit.operations import run_operations


def test_volumes_and_snapshots_are_managed_through_compute_until_2_36(member, boot):
    api, server = compute(member, "2.35"), boot(member)
    new = {"size": "2", "display_name": "data", "metadata": {"role": "db"}}
    made = api.post("/os-volumes", {"volume": new}, status=200).json()["volume"]
    assert (made["displayName"], made["size"], made["metadata"], made["attachments"]) == (
        "data",
        2,
        new["metadata"],
        [{}],
    )
    run_operations()
    attach(member, server, volume := Volume.objects.get())
    (listed,) = api.get("/os-volumes/detail", status=200).json()["volumes"]
    assert (listed["status"], listed["attachments"][0]["serverId"]) == ("in-use", server)
    assert api.get("/os-volumes?offset=1").json() == {"volumes": []}
    api.get("/os-volumes/", status=404)
    compute(member, "2.36").get("/os-volumes", status=404)

    api.post("/os-snapshots", {"snapshot": {"volume_id": made["id"]}}, status=400)
    taken = api.post("/os-snapshots", {"snapshot": {"volume_id": made["id"], "force": True}}, status=200)
    run_operations()
    path = f"/os-snapshots/{taken.json()['snapshot']['id']}"
    assert api.get("/os-snapshots").json() == {"snapshots": [api.get(path).json()["snapshot"]]}
    detach(member, server, volume)
    api.delete(path, status=202)
    run_operations()
    api.delete(f"/os-volumes/{volume.id}", status=202)
    run_operations()
    api.get(f"/os-volumes/{volume.id}", status=404)
