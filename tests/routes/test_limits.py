"""Each limit in docs/reference/limits.md, at its very edge and on real routes."""

import json

import pytest

from cloudsite.core.http.bodies import MAX_BODY, MAX_DEPTH
from cloudsite.core.http.request import MAX_PAGE
from cloudsite.images.drivers.files import MAX_SIZE
from tests.baremetal.building import ironic, make_node
from tests.kit.api import Api

WRITES = [
    "/identity/v3/projects",
    "/compute/v2.1/servers",
    "/placement/resource_providers",
    "/baremetal/v1/nodes",
    "/network/v2.0/networks",
    "/image/v2/images",
    "/cloudsite/v1/audit/repairs",
]
LISTS = {
    "/compute/v2.1/servers": "servers",
    "/compute/v2.1/flavors": "flavors",
    "/baremetal/v1/nodes": "nodes",
    "/network/v2.0/ports": "ports",
    "/image/v2/images": "images",
}


def nested(levels):
    return {"in": nested(levels - 1)} if levels else 1


def test_a_body_may_be_as_large_as_the_limit_and_no_larger(admin):
    full = json.dumps({"network": {"name": "padded"}}).encode().ljust(MAX_BODY.value)
    admin.post("/network/v2.0/networks", data=full, status=201)
    for path in WRITES:
        admin.post(path, data=full + b" ", status=413)


def test_a_body_may_be_as_deep_as_the_limit_and_no_deeper(admin):
    ironic(admin).post("/nodes", {"driver": "fake-hardware", "extra": nested(MAX_DEPTH - 1)}, status=201)
    for path in WRITES:
        assert f"more than {MAX_DEPTH} levels" in admin.post(path, nested(MAX_DEPTH + 1), status=400).text


def test_a_page_is_cut_to_the_limit_and_links_to_the_next(admin, boot, set_option):
    for _ in range(2):
        boot(admin)
        make_node()
    set_option(MAX_PAGE, 1)
    for path, name in LISTS.items():
        for query in ("", "?limit=5"):
            response = admin.get(path + query, status=200)
            assert (len(response.json()[name]), "marker=" in response.text) == (1, True), path


@pytest.mark.parametrize(("size", "status"), [(4096, 204), (4097, 413)])
def test_an_upload_may_be_as_large_as_the_limit_and_no_larger(member, set_option, size, status):
    set_option(MAX_SIZE, 4096)
    glance = Api(member.token, "/image/v2/images", {"Content-Type": "application/octet-stream"})
    record = {"name": "edge", "disk_format": "raw", "container_format": "bare"}
    image = member.post("/image/v2/images", record, status=201).json()["id"]
    glance.put(f"/{image}/file", data=bytes(size), status=status)
