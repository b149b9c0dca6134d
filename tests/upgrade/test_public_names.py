"""A program written against release 2 keeps working: its imports, its arguments and its workflows."""

import ast
import inspect
import re
from importlib import import_module
from pkgutil import resolve_name

import pytest
from django.test import RequestFactory

from cloudsite import moved_names
from cloudsite.core.db import CONTROL
from cloudsite.core.errors import NotFound
from cloudsite.core.http import ApiRequest
from cloudsite.core.operations import actions, doorbell, shift
from cloudsite.core.operations.runner import Runner
from cloudsite.core.operations.workflow import Workflow, kinds, step
from cloudsite.network.models import Port
from compute.api.service import next_link
from tests.kit.operations import run_operations, unfinished
from tests.kit.waiting import eventually
from tests.upgrade.rehearsal.releases import commit_of, git

COVERED = ("cloudsite", "compute", "placement", "baremetal", "migrations_plan")
# Each app's service, models, actions and queries, and the modules that release 2's docs name.
OFFERED = re.compile(r"/(service|models|actions|queries|db/(fields|indexes)|operations/workflow)(/.*)?\.py$")


def declared(statement):
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case (
            ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name), value=ast.AST())
        ):
            return name
    return None


def missing(owner, body, path):
    """What the old source declares in public, and `owner` now lacks."""
    for statement in body:
        name = declared(statement)
        if name in (None, "Meta", "log") or (name.startswith("_") and name != "__init__"):
            continue
        if any(name in getattr(owner, fields, ()) for fields in ("__dataclass_fields__", "base_fields")):
            continue
        if not hasattr(owner, name):
            yield f"{path}.{name}"
        elif isinstance(statement, ast.ClassDef):
            yield from missing(getattr(owner, name), statement.body, f"{path}.{name}")
        elif isinstance(statement, ast.FunctionDef) and callable(function := getattr(owner, name)):
            now = {"self", "cls", *inspect.signature(function).parameters}
            then = (each.arg for each in (*statement.args.args, *statement.args.kwonlyargs))
            yield from (f"{path}.{name}({each})" for each in then if each not in now)


def test_the_public_names_and_arguments_of_release_2_remain():
    commit, lost = commit_of(2), []
    files = git("ls-tree", "-r", "--name-only", commit, "--", *COVERED).decode().split()
    offered = [
        each for each in files if OFFERED.search(each) and "/api/" not in each and "/http/" not in each
    ]
    assert offered
    for file in offered:
        module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        lost += missing(import_module(module), ast.parse(git("show", f"{commit}:{file}")).body, module)
    assert not lost, "\n".join(lost)


def test_every_moved_name_imports_from_its_old_place():
    for old, new in moved_names.TABLE.items():
        if ":" in old:
            assert resolve_name(old) is resolve_name(new), old
        else:
            public = {name for name in vars(import_module(new)) if not name.startswith("_")}
            assert public <= set(vars(import_module(old))), old


def test_a_compute_view_of_release_2_links_to_its_next_page():
    [link] = next_link(ApiRequest(RequestFactory().get("/things?limit=1", HTTP_HOST="localhost")), "last")
    assert link == {"rel": "next", "href": "http://localhost/things?limit=1&marker=last"}


def test_a_port_still_shows_its_binding(admin, boot):
    server = boot(admin, host="cell1-host2")
    port = Port.objects.get(device_id=server)
    assert (port.host, port.vif_type, port.vnic_type, port.profile) == ("cell1-host2", "bridge", "normal", {})


def test_the_audit_still_lists_the_guests_on_hosts(admin, boot, hosts):
    server = boot(admin, host="cell1-host2")
    on_hosts = resolve_name("cloudsite.audit.queries.guests:on_hosts")
    running, silent = on_hosts("cell1", [hosts["cell1-host2"]])
    assert ([str(guest.uuid) for guest in running["cell1-host2"]], silent) == ([server], {})


@pytest.fixture
def old_workflow(cloud):
    """It has no task, class or time limit."""

    class Old(Workflow):
        kind = "test.old"

        @step
        def prepare(self):
            return self.goto(self.load)

        @step
        def load(self):
            self.data["loaded_at"] = self.operation.step
            return self.done()

    yield Old
    del kinds[Old.kind]


def test_a_workflow_of_release_2_may_have_a_step_named_load(old_workflow):
    operation = actions.start(old_workflow, "old", database=CONTROL)
    run_operations()
    operation.refresh_from_db()
    assert (operation.state, operation.data, operation.deadline) == ("done", {"loaded_at": "load"}, None)


@pytest.mark.live
def test_a_shift_runs_work(old_workflow):
    actions.start(old_workflow, "old", database="cell0")
    sweeper = shift.Shift("cell0", "old")
    sweeper.start()
    try:
        doorbell.ring("cell0")
        eventually(lambda: not unfinished())
    finally:
        sweeper.stop()
        sweeper.join(10)


@pytest.mark.live
def test_a_consumer_hears_the_doorbell_through_redis(workers):
    program = (
        "import cloudsite.celery, time\n"
        "from cloudsite.core.operations import consumer, outbox\n"
        "outbox.sweepers['cell1'] = lambda seconds: print('Heard', flush=True)\n"
        "consumer.Consumer('old').start(['cell1'])\n"
        "time.sleep(600)"
    )
    process = workers.launch("old", ["-c", program])
    doorbell.ring("cell1")
    eventually(lambda: "Heard" in process.output)


def test_a_runner_refuses_a_cell_that_does_not_exist(cloud):
    with pytest.raises(NotFound, match="no cell named cell9"):
        Runner("old", ["cell9"]).start()
