"""A machine's whole round, with the real metalsmith, a simulated agent and a worker that keeps dying."""

import json
import os

import pytest

from baremetal.store import erasure
from tests.baremetal.building import begin, show
from tests.baremetal.simulated_agent import ERASING_IN_FULL
from tests.baremetal.wiring import network_of
from tests.kit.agents import WRITTEN, upload
from tests.kit.live import run, tool
from tests.kit.operations import unfinished
from tests.kit.waiting import eventually

pytestmark = [pytest.mark.live, pytest.mark.long, pytest.mark.timeout(900)]


def test_a_machine_is_inspected_deployed_and_erased_though_its_worker_dies_at_every_change(
    api, admin, agent_cloud, racked, workers, set_option
):
    set_option(erasure.AUTOMATIC, "everything")
    machine, node = racked("enroll", has_port=False)
    image, network, alive, killed_at = upload(admin), network_of(admin), [], set()

    def answer(method, path, body, plain=machine.answer):
        """The machine does as it is told, and the worker dies before it hears so."""
        change = method != "GET" and (unfinished()[0].pk, unfinished()[0].step, path, json.dumps(body))
        reply = plain(method, path, body)
        if change and change not in killed_at:
            killed_at.add(change)
            eventually(lambda: alive, "the worker to have started").pop().kill()
        return reply

    def ends(state):
        def has_ended():
            if not alive:
                alive.append(workers.start("conductor", "--cells=control"))
            return not unfinished()

        eventually(has_ended, f"the node to be {state}", seconds=300)
        assert show(api, node)["provision_state"] == state, show(api, node)["last_error"]

    def metalsmith(*arguments):
        login = {"OS_AUTH_TYPE": "v3token", "OS_TOKEN": admin.token, "OS_PROJECT_ID": admin.project_id}
        login["OS_AUTH_URL"] = f"{agent_cloud}/identity/v3"
        run([tool("metalsmith"), *arguments], env={**os.environ, **login})

    machine.answer = answer
    for verb, state in (("manage", "manageable"), ("inspect", "manageable"), ("provide", "available")):
        begin(api, node, verb)
        ends(state)
    metalsmith(
        "deploy",
        "--resource-class=gold",
        f"--image={image}",
        f"--network={network}",
        "--hostname=db1",
        "--no-wait",
    )
    ends("active")
    assert (machine.with_serial("A")["data"], machine.boots[-1][0]) == (WRITTEN, "disk")
    assert machine.config_drive and api.get(f"/nodes/{node}/vifs").json()["vifs"]

    machine.with_serial("B").update(data="the tenant's marker", has_table=True)
    metalsmith("undeploy", "db1")
    ends("available")
    assert [each["data"] for each in machine.disks] == [None, None]
    assert machine.ran == [*ERASING_IN_FULL, "write_image", "install_bootloader", "sync", *ERASING_IN_FULL]
    assert len(killed_at) > 35
    assert api.get("/allocations").json()["allocations"] == []
