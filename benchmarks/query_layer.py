"""Times each use of the private query layer against the plain ORM, in the workloads that have speed floors.

    scripts/in-scratch .venv/bin/pytest -qs benchmarks/query_layer.py

Everything runs in one process on PostgreSQL, under pytest for its fixtures. Rounds with the layer take turns
with rounds without it. It fails if a use saves under 1% of every workload: that one should be plain ORM.
"""

import gc
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from uuid import uuid4

import pytest
from django.db.backends.utils import CursorWrapper

from cloudsite.core.db import CONTROL, cells, writes
from cloudsite.core.db.prepared import Param, Prepared
from cloudsite.core.db.statements import Reused, Script
from cloudsite.core.operations.dispatcher import Dispatcher
from cloudsite.core.operations.sweeper import Sweeper
from compute.models import HostMapping, Quota
from compute.store import restore_counters as counters
from tests.baremetal import building as metal
from tests.kit.compute import compute, delete, show
from tests.kit.operations import run_operations, unfinished
from tests.network.building import Neutron
from tests.ovn.syncing import one_round, sync

pytest_plugins = ["tests.conftest"]

ROOT = Path(__file__).parent.parent
ROUNDS = 60
LEAST_SAVING = 0.01


class Stopwatch:
    """Stands between the code and the layer, and runs each call one way or the other."""

    def __init__(self):
        self.plain = False
        self.seconds = Counter()
        self._inside = False

    def wrap(self, private, plain, place_of):
        def call(*arguments, **keywords):
            chosen = plain if self.plain else private
            if self._inside or not (place := place_of(*arguments)):
                return private(*arguments, **keywords)
            self._inside, began = True, time.perf_counter()
            try:
                return chosen(*arguments, **keywords)
            finally:
                self._inside = False
                self.seconds[place] += time.perf_counter() - began

        return call


def place(code, line):
    return f"{Path(code.co_filename).relative_to(ROOT)}:{line}"


def definition_of(prepared, *_):
    code = getattr(prepared._build, "func", prepared._build).__code__
    return place(code, code.co_firstlineno)


def caller(*_):
    frame = sys._getframe(2)
    while ".venv" in frame.f_code.co_filename or frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return place(frame.f_code, frame.f_lineno)


@pytest.fixture
def stopwatch(monkeypatch):

    def read(prepared, using=None, **values):
        def as_sql(param, compiler, connection):
            return "%s", [param.output_field.get_db_prep_value(values[param.name], connection)]

        original, Param.as_sql = Param.as_sql, as_sql
        try:
            return list(prepared._build().using(using))
        finally:
            Param.as_sql = original

    def update(model, where, using=None, /, **changes):
        return model.objects.using(using).filter(**where).update(**changes)

    def execute_as_text(cursor, sql, params=None):
        return execute(cursor, "".join(sql), params)

    def caller_if_reused(cursor, sql, *_):
        return isinstance(sql, Reused | Script) and caller()

    watch, execute = Stopwatch(), CursorWrapper.execute
    monkeypatch.setattr(Prepared, "all", watch.wrap(Prepared.all, read, definition_of))
    monkeypatch.setattr(writes, "update", watch.wrap(writes.update, update, caller))
    monkeypatch.setattr(CursorWrapper, "execute", watch.wrap(execute, execute_as_text, caller_if_reused))
    return watch


@pytest.fixture
def workloads(admin, member, boot, network, request):
    """Each gives the call to time, having made what that needs."""

    dispatchers = {name: Dispatcher(name, "benchmark") for name in (CONTROL, *cells.names())}
    sweepers = [Sweeper(each, deliver=lambda operation: None) for each in dispatchers.values()]
    for resource in ("instances", "cores", "ram"):
        Quota.objects.create(project_id=member.project_id, resource=resource, limit=10**6)
    shown, *_ = (boot(member) for _ in range(20))
    doomed = []
    ironic, host = metal.ironic(admin), str(HostMapping.objects.first().uuid)
    placement = admin.under("/placement").at("placement 1.28")

    def work():
        for operation in unfinished():
            dispatchers[operation.database].run(operation.pk)

    def booting():
        for server in doomed:
            delete(member, server)
        doomed.clear()
        return lambda: (doomed.append(boot(member, run=False)), work())

    def deleting():
        server = boot(member)
        return lambda: (delete(member, server, run=False), work())

    def allocating():
        metal.make_node()
        return lambda: (uuid := metal.ask(ironic)["uuid"], work(), ironic.get(f"/allocations/{uuid}"))

    def claiming():
        body = {"project_id": "p", "user_id": "u", "consumer_generation": None}
        body["allocations"] = {host: {"resources": {"MEMORY_MB": 1}}}
        return partial(placement.put, f"/allocations/{uuid4()}", body, status=204)

    def programming():
        request.getfixturevalue("ovn")  # From here on, so this workload comes last.
        sync(upkeep=False)
        Neutron(member).create("port", network_id=network)
        return partial(one_round, upkeep=False)

    run_operations()
    return {
        "show": lambda: partial(show, member, shown),
        "show, as an admin": lambda: partial(show, admin, shown),
        "list": lambda: partial(compute(member).get, "/servers/detail", status=200),
        "boot": booting,
        "delete": deleting,
        "allocate a node": allocating,
        "claim": claiming,
        "an idle worker's poll": lambda: lambda: [each._sweep() for each in sweepers],
        "exchange restore counters": lambda: lambda: counters.exchange(counters.compare(["cell1"])),
        "write a port to OVN": programming,
    }


@pytest.mark.timeout(900)
def test_each_use_pays(workloads, stopwatch):

    best = {}
    for name, prepare in workloads.items():
        whole, parts = defaultdict(list), defaultdict(lambda: defaultdict(list))
        for turn in range(2 * ROUNDS):
            stopwatch.plain = False
            call = prepare()
            stopwatch.plain, stopwatch.seconds, began = bool(turn % 2), Counter(), time.perf_counter()
            call()
            whole[stopwatch.plain].append(time.perf_counter() - began)
            for where, seconds in stopwatch.seconds.items():
                parts[where][stopwatch.plain].append(seconds)
        usual, plain = median(whole[False]), median(whole[True])
        print(f"{name:<28}{1000 * usual:6.1f} ms, {1000 * plain:6.1f} ms with the plain ORM")
        for where, times in parts.items():
            if min(len(times[True]), len(times[False])) > ROUNDS / 2:
                saving = (median(times[True]) - median(times[False])) / usual
                best[where] = max(best.get(where, (-1, "")), (saving, name))
    for each in gc.get_objects():
        if type(each) is Prepared:
            best.setdefault(definition_of(each), (0, "no workload"))
    for where, (saving, name) in sorted(best.items(), key=lambda item: item[1], reverse=True):
        print(f"{where:<52}saves {saving:6.1%} of {name}")
    assert not [where for where, (saving, _) in best.items() if saving < LEAST_SAVING]
