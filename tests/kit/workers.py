"""Real Celery workers and a real Redis for the in-process `cloud`."""

import os
import sys

import pytest
from redis import Redis

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet import members
from cloudsite.core.operations import broker, outbox
from cloudsite.local.processes import Process
from cloudsite.local.redis import RedisServer
from cloudsite.local.services import WORKER_READY
from tests.kit.live import ROOT, run
from tests.kit.waiting import eventually

CELERY = ("-m", "celery", "-A", "cloudsite")


class Workers:
    def __init__(self, cloud, redis, settings):
        self.redis = redis
        self._cloud = cloud
        self._settings = settings
        self._processes = []

    def start(self, name, *arguments, program=("manage.py",), **options):
        """Start a worker and wait for it. Returns its `Process`: `kill`, `freeze`, `thaw` or `stop` it.

        `options` are by name, as in `lease_seconds=1`; those given to `set_option` apply too.
        """
        return self._start_worker(name, [*program, "worker", "--name", name, *arguments], options)

    def start_stock(self, *arguments, **options):
        """`celery -A cloudsite worker`, with these arguments."""
        return self._start_worker("stock", [*CELERY, "worker", *arguments], options)

    def launch(self, name, command, **options):
        log = self._settings.STATE_DIR / f"{name}-{len(self._processes)}.log"
        process = Process([sys.executable, *command], log=log, env=self._environment(options), cwd=ROOT)
        self._processes.append(process)
        return process

    def celery(self, *arguments, check=True):
        """Run `celery -A cloudsite` to its end."""
        return run([sys.executable, *CELERY, *arguments], env=self._environment({}), check=check, cwd=ROOT)

    def inspect(self, command, *arguments):
        """The answer of the one worker that there is."""
        with broker.app.connection_for_write() as connection:  # A pooled one may predate a restart of Redis.
            asking = broker.app.control.inspect(timeout=5, limit=1, connection=connection)
            (answer,) = eventually(lambda: getattr(asking, command)(*arguments), "a worker's answer").values()
        return answer

    def revoke(self, task_id, *, answers=1, **options):
        with broker.app.connection_for_write() as connection:
            waiting = {"reply": True, "timeout": 60, "limit": answers, "connection": connection}
            replies = broker.app.control.revoke(str(task_id), **waiting, **options)
        assert len(replies) == answers
        return replies

    def tasks_run(self):
        return self.inspect("stats")["total"]

    def _start_worker(self, name, command, options):
        process = self.launch(name, command, **options)
        process.wait_until(lambda: WORKER_READY in process.output, f"Worker {name}")
        members.refresh()
        return process

    def _environment(self, options):
        return {
            **os.environ,
            "CLOUDSITE_DATABASE_URL": self._cloud.urls[CONTROL],
            "CLOUDSITE_BROKER_URL": self.redis.url(),
            "CLOUDSITE_SECRET_KEY": self._settings.SECRET_KEY,
            "CLOUDSITE_STATE_DIR": str(self._settings.STATE_DIR),
            "DJANGO_SETTINGS_MODULE": "cloudsite.settings",
            **{f"CLOUDSITE_{option.upper()}": str(value) for option, value in options.items()},
        }

    def kill_all(self):
        for process in self._processes:
            process.kill()
            print(f"--- {process.log.name}\n{process.log.read_text()[-4000:]}")


@pytest.fixture(scope="session")
def _redis(tmp_path_factory):
    redis = RedisServer(tmp_path_factory.mktemp("redis"))
    redis.start()
    broker.app.conf.broker_url = redis.url()
    yield redis
    redis.stop()


@pytest.fixture
def workers(cloud, _redis, settings, monkeypatch):
    """While this is in use, work that the test starts is announced on `workers.redis`."""
    settings.BROKER_URL = _redis.url()
    monkeypatch.setattr(outbox, "STALE_AFTER", 60)  # Or a busy machine may drop a message.
    fleet = Workers(cloud, _redis, settings)
    yield fleet
    fleet.kill_all()
    _redis.thaw()
    _redis.start()
    outbox._sender.flush()
    with Redis.from_url(_redis.url()) as redis:
        if queues := redis.keys(broker.queue_of("*")):
            redis.delete(*queues)  # Their ids would name the next test's rows.
