"""Real Celery workers and a real Redis for the in-process `cloud`."""

import os
import sys
from pathlib import Path

import pytest
from redis import Redis

from cloudsite.core.db import CONTROL
from cloudsite.core.fleet import members
from cloudsite.core.operations import broker
from cloudsite.local.processes import Process
from cloudsite.local.redis import RedisServer

ROOT = Path(__file__).parents[2]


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
        log = self._settings.STATE_DIR / f"{name}-{len(self._processes)}.log"
        environment = {
            **os.environ,
            "CLOUDSITE_DATABASE_URL": self._cloud.urls[CONTROL],
            "CLOUDSITE_BROKER_URL": self.redis.url(),
            "CLOUDSITE_SECRET_KEY": self._settings.SECRET_KEY,
            "CLOUDSITE_STATE_DIR": str(self._settings.STATE_DIR),
            **{f"CLOUDSITE_{option.upper()}": str(value) for option, value in options.items()},
        }
        command = [sys.executable, *program, "worker", "--name", name, *arguments]
        process = Process(command, log=log, env=environment, cwd=ROOT)
        self._processes.append(process)
        process.wait_until(lambda: "is ready" in log.read_text(), f"Worker {name}")
        members.refresh()
        return process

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
def workers(cloud, _redis, settings):
    """While this is in use, work that the test starts is announced on `workers.redis`."""
    settings.BROKER_URL = _redis.url()
    fleet = Workers(cloud, _redis, settings)
    yield fleet
    fleet.kill_all()
    _redis.thaw()
    _redis.start()
    with Redis.from_url(_redis.url()) as redis:
        if queues := redis.keys(broker.queue_of("*")):
            redis.delete(*queues)  # Their ids would name the next test's rows.
