from uuid import uuid4

import pytest

from cloudsite.images.drivers import files as image_files
from cloudsite.images.workflows import Sweep
from tests.images.building import create, upload, uploaded
from tests.kit.crashes import scenario
from tests.kit.operations import start_round


@scenario("images.sweep")
def sweep_files_that_a_crash_left(member):
    glance = member.under("/image/v2")
    kept, deleted, empty = uploaded(glance, b"kept"), uploaded(glance, b"deleted"), create(glance)
    with pytest.MonkeyPatch.context() as crash:
        crash.setattr(image_files, "remove", lambda *_: None)
        glance.delete(f"/images/{deleted['id']}", status=204)
    image_files.path(kept["id"], uuid4()).write_bytes(b"overtaken")
    start_round(Sweep)
    yield lambda: upload(glance, empty, b"new")
    assert sorted(file.read_bytes() for file in image_files.directory().iterdir()) == [b"kept", b"new"]
    for image in (kept, empty):
        glance.delete(f"/images/{image['id']}", status=204)
