from cloudsite.images.seed import seed
from tests.images.building import BYTES, PATCH, create, uploaded
from tests.kit.authorisation import ADMINS, EVERYONE, MEMBERS, PUBLIC, READERS, scene

WRITERS = "admin member stranger"
IMAGE = "/v2/images/{image_id}"


@scene("/image")
def images(member):
    glance = member.under("/image/v2")
    image, staged = uploaded(glance, b"data", tags=["blue"])["id"], create(glance)["id"]
    glance.post(f"/images/{image}/members", {"member": "friend"}, status=200)
    glance.put(f"/images/{staged}/stage", data=b"data", headers=BYTES, status=204)
    return {
        "image_id": image,
        "staged": staged,
        "member_id": "friend",
        "queued": create(glance)["id"],
        "public": seed()[0].id,
        "tag": "blue",
        "name": "image",
    }


NEW = {
    "name": "new",
    "disk_format": "raw",
    "container_format": "bare",
    "min_ram": 1,
    "tags": ["a"],
    "os": "x",
}
RENAME = [{"op": "replace", "path": "/name", "value": "other"}]

images.case("GET ", PUBLIC)
images.case("GET /v2/schemas/{name}", EVERYONE)
images.case("GET /v2/info/import", EVERYONE)
images.case("GET /v2/info/usage", EVERYONE)
images.case("GET /v2/images?limit=5&sort=name:asc&tag=blue&size_min=1", EVERYONE)
images.case("POST /v2/images", WRITERS, NEW)
images.case("POST /v2/images", ADMINS, {"visibility": "public"})
images.case(f"GET {IMAGE}", READERS, hidden="stranger")
images.case(f"GET {IMAGE}", EVERYONE, image_id="{public}")
images.case(f"PATCH {IMAGE}", MEMBERS, RENAME, hidden="stranger", headers=PATCH)
images.case(f"PATCH {IMAGE}", ADMINS, RENAME, headers=PATCH, image_id="{public}")
images.case("DELETE /v2/images", EVERYONE, status=404)
images.case(f"GET {IMAGE}/tasks", READERS, hidden="stranger")
images.case(f"GET {IMAGE}/file", MEMBERS, hidden="stranger")
images.case(f"PUT {IMAGE}/file", MEMBERS, b"data", hidden="stranger", headers=BYTES, image_id="{queued}")
images.case(f"PUT {IMAGE}/tags/{{tag}}", MEMBERS, hidden="stranger")
images.case(f"DELETE {IMAGE}/tags/{{tag}}", MEMBERS, hidden="stranger")
images.case(f"POST {IMAGE}/actions/deactivate", MEMBERS, hidden="stranger")
images.case(f"POST {IMAGE}/actions/reactivate", MEMBERS, hidden="stranger")
images.case(f"GET {IMAGE}/members", READERS, hidden="stranger")
images.case(f"POST {IMAGE}/members", MEMBERS, {"member": "another"}, hidden="stranger")
images.case(f"GET {IMAGE}/members/{{member_id}}", READERS, hidden="stranger")
images.case(f"PUT {IMAGE}/members/{{member_id}}", ADMINS, {"status": "accepted"}, hidden="stranger")
images.case(f"DELETE {IMAGE}/members/{{member_id}}", MEMBERS, hidden="stranger")
images.case(f"PUT {IMAGE}/stage", MEMBERS, b"data", hidden="stranger", headers=BYTES, image_id="{queued}")
images.case(
    f"POST {IMAGE}/import",
    MEMBERS,
    {"method": {"name": "glance-direct"}},
    hidden="stranger",
    image_id="{staged}",
)
images.case(f"DELETE {IMAGE}", MEMBERS, hidden="stranger", image_id="{queued}")
