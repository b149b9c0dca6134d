import psutil
import pytest

from tests.kit.waiting import eventually


@pytest.mark.live
def test_an_api_process_that_dies_while_the_control_database_is_down_takes_no_other_with_it(postgres_cloud):
    server = psutil.Process(postgres_cloud.pid("api"))
    victim, survivor = server.children()
    log = postgres_cloud.folder.logs / "api.log"
    with postgres_cloud.outage("stop", "control"):
        victim.kill()
        eventually(lambda: log.read_text().count("cannot start yet") >= 2, "two tries to replace it")
    assert survivor in server.children()
    eventually(lambda: postgres_cloud.admin.get("/compute/v2.1/flavors").ok, "the API to answer")
