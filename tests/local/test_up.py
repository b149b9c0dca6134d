"""`manage.py up` and `manage.py local`, as somebody at a terminal meets them."""

import json
import os
import signal
import stat

import psutil
import pytest
import redis
import requests
import yaml

from cloudsite.local import ports, processes
from cloudsite.local.folder import REAL_HOST, Cloud
from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually
from tests.local.family import all_gone, family

pytestmark = pytest.mark.live


def refusal(cloud, *arguments):
    """Run a command that must fail with one line, and return the line."""
    result = cloud.manage(*arguments, check=False)
    assert result.returncode == 1
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def health(cloud):
    return requests.get(f"{cloud.url}/healthz", timeout=60).status_code


@pytest.fixture
def unstarted(tmp_path):
    return LiveCloud(tmp_path / "cloud")


def test_a_taken_port_gets_a_one_line_error(unstarted):
    with ports.listen(0) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal(unstarted, "up", f"--port={port}")
    assert unstarted.folder.read_cloud() is None


def test_a_folder_in_use_gets_a_one_line_error_and_its_cloud_carries_on(embedded_cloud):
    assert "is in use by a running cloud" in refusal(embedded_cloud, "up", "--port=0")
    assert health(embedded_cloud) == 200
    assert embedded_cloud.pid("api")


def test_a_file_is_no_folder(unstarted):
    unstarted.folder.path.touch()
    assert "Cannot use the folder" in refusal(unstarted, "up", "--port=0")


def test_up_will_not_fill_a_database_named_in_the_environment(tmp_path):
    elsewhere = tmp_path / "production.sqlite3"
    settings = {"CLOUDSITE_DATABASE_URL": f"sqlite:///{elsewhere}"}
    cloud = LiveCloud(tmp_path / "cloud", settings=settings)
    assert "CLOUDSITE_DATABASE_URL is set" in refusal(cloud, "up", "--port=0")
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    ("option", "complaint"),
    [("--postgres", "holds a cloud on SQLite"), ("--cells=1", "removes nothing")],
)
def test_a_folder_refuses_a_shape_that_would_lose_data(unstarted, option, complaint):
    with unstarted.folder.claim():
        unstarted.folder.write_cloud(Cloud())
    assert complaint in refusal(unstarted, "up", "--port=0", option)


@pytest.mark.parametrize("option", ["--cells=0", "--hosts=-1", "--port=70000", "--migration-seconds=nan"])
def test_an_option_out_of_range_is_named(unstarted, option):
    result = unstarted.manage("up", option, check=False)
    assert result.returncode == 2
    assert f"argument {option.partition('=')[0]}: must be" in result.stderr
    assert not unstarted.folder.path.exists()


def test_clouds_yaml_has_both_logins_and_secrets_are_private(live_cloud):
    clouds = yaml.safe_load(live_cloud.folder.clouds_yaml.read_text())["clouds"]
    assert list(clouds) == ["cloudsite", "cloudsite-admin"]
    member, admin = (cloud["auth"] for cloud in clouds.values())
    assert member["project_name"] == "demo"
    assert member["auth_url"] == f"{live_cloud.url}/identity/v3"
    assert member["password"] != admin["password"]
    for name in ("clouds.yaml", "settings.json", "cloud.json"):
        assert stat.S_IMODE((live_cloud.folder.path / name).stat().st_mode) == 0o600


def test_everything_listens_on_loopback_only(postgres_cloud):
    addresses = set()
    for name in ("api", "redis", "control", "cell1"):
        for connection in psutil.Process(postgres_cloud.pid(name)).net_connections():
            if connection.status == psutil.CONN_LISTEN:
                addresses.add(connection.laddr)
    assert [address.ip for address in addresses] == ["127.0.0.1"] * 4


def test_each_database_is_a_durable_cluster_of_its_own(postgres_cloud):
    settings = "current_setting('data_directory'), current_setting('synchronous_commit')"
    for name in ("control", "cell0", "cell1", "cell2"):
        directory = str(postgres_cloud.folder.path / "postgres" / name)
        found = postgres_cloud.sql(name, f"SELECT {settings}, current_setting('fsync')")
        assert found == [(directory, "on", "on")]


def test_both_workers_wait_on_redis(postgres_cloud):
    settings = json.loads((postgres_cloud.folder.path / "settings.json").read_text())
    with redis.from_url(settings["CLOUDSITE_BROKER_URL"]) as broker:
        eventually(lambda: sum(client["cmd"] == "brpop" for client in broker.client_list()) == 2)


def test_a_connection_serves_several_requests(live_cloud):
    with requests.Session() as session:
        response = session.get(f"{live_cloud.url}/healthz", timeout=60)
    assert response.headers["Connection"] == "keep-alive"


@pytest.mark.parametrize(
    ("outage", "state", "cure"), [("stop", "stopped", "start"), ("freeze", "frozen", "thaw")]
)
def test_the_cloud_outlives_a_staged_outage(live_cloud, outage, state, cure):
    try:
        assert live_cloud.manage("local", outage, "cell2").stdout == f"cell2 is {state}.\n"
        assert health(live_cloud) == 200
    finally:
        assert live_cloud.manage("local", cure, "cell2").stdout == "cell2 is running.\n"
    assert live_cloud.sql("cell2", "SELECT 1") == [(1,)]


def test_local_says_what_is_wrong(embedded_cloud, unstarted):
    assert "It has control, cell0, cell1, cell2" in refusal(embedded_cloud, "local", "stop", "x")
    assert "Say what to freeze" in refusal(embedded_cloud, "local", "freeze")
    assert "No cloud is running" in refusal(unstarted, "local", "stop", "cell2")


def test_a_worker_that_dies_is_replaced(postgres_cloud):
    victim = postgres_cloud.pid("worker2")
    os.kill(victim, signal.SIGKILL)
    eventually(lambda: postgres_cloud.pid("worker2") not in (None, victim), "a new worker")
    assert "worker2 ended unexpectedly" in postgres_cloud.output


def test_an_api_that_dies_is_replaced_on_the_same_port(embedded_cloud):
    processes = family(embedded_cloud.pid("api"))
    os.kill(embedded_cloud.pid("api"), signal.SIGKILL)
    eventually(lambda: all_gone(processes), "its worker to follow it")
    assert health(embedded_cloud) == 200
    assert "api ended unexpectedly" in embedded_cloud.output


def test_a_database_stopped_from_outside_is_reported_and_left_alone(postgres_cloud):
    try:
        os.kill(postgres_cloud.pid("cell2"), signal.SIGINT)
        eventually(lambda: "local start cell2" in postgres_cloud.output, "the report")
        assert postgres_cloud.pid("cell2") is None
        assert health(postgres_cloud) == 200
    finally:
        postgres_cloud.local("start", "cell2")


@pytest.mark.long
def test_a_killed_cloud_leaves_no_process_and_starts_again_moved_and_larger(tmp_path):
    with LiveCloud(tmp_path / "odd %41?#é", "--cells=1", "--hosts=0") as cloud:
        cloud.folder.update_settings({"CLOUDSITE_SIMULATED_MIGRATION_SECONDS": "7"})
        cloud.local("stop", "cell1")
        processes = family(cloud.process.pid)
        os.kill(cloud.process.pid, signal.SIGKILL)
        eventually(lambda: all_gone(processes), "the orphans to end")

    moved = cloud.folder.path.rename(tmp_path / "moved")
    (moved / "sqlite/cell0.sqlite3").unlink()
    with LiveCloud(moved, "--cells=2", "--hosts=1") as cloud:
        assert "Warning: The cloud starts without cell0" in cloud.output
        assert not cloud.folder.sqlite_file("cell0").exists()
        services = cloud.admin.get("/compute/v2.1/os-services?binary=nova-compute").json()
        assert sorted(each["host"] for each in services["services"]) == [
            "cell1-host1",
            "cell2-host1",
        ]
        settings = json.loads((cloud.folder.path / "settings.json").read_text())
        assert settings["CLOUDSITE_SIMULATED_MIGRATION_SECONDS"] == "7"


@pytest.mark.long
def test_cells_share_postgresql_servers_and_a_stopped_one_takes_only_its_own(tmp_path):
    with LiveCloud(tmp_path / "cloud", "--postgres", "--cells=3", "--cells-per-server=2") as cloud:
        assert {line.split()[0] for line in cloud.local("status").splitlines() if "cell" in line} == {
            "cell0",
            "cells1",
            "cells2",
        }
        for name in ("cell1", "cell2", "cell3"):
            assert set(cloud.sql(name, "SELECT name FROM compute_host")) == {
                (f"{name}-host1",),
                (f"{name}-host2",),
            }
        cloud.local("stop", "cell2-host1")
        assert "cell2-host1 off" in cloud.manage("local", "status").stdout
        with cloud.outage("stop", "cells1"):
            listed = cloud.admin.get("/compute/v2.1/servers?all_tenants=1", expect=200)
            assert listed.headers["X-Cloudsite-Incomplete"] == "cell1, cell2"
    assert "`up` moves no cell" in refusal(cloud, "up", "--port=0", "--cells-per-server=3")


def test_a_cloud_with_a_real_host_refuses_simulated_ones_and_is_left_as_it_was(unstarted):
    unstarted.folder.path.mkdir()
    unstarted.folder.write_cloud(before := Cloud(hosts=0, seeded=[REAL_HOST]))
    assert "Leave out --hosts" in refusal(unstarted, "up", "--port=0", "--hosts=2")
    assert unstarted.folder.read_cloud() == before


def test_only_cells_on_postgresql_can_share_a_server(unstarted):
    assert "Give --postgres too" in refusal(unstarted, "up", "--port=0", "--cells-per-server=2")


def test_up_gives_the_whole_reason_for_a_failed_start(tmp_path):
    (tmp_path / "policy.yaml").write_text('"get_image": "role:a,role:b"\n"get_images": "(@"\n')
    cloud = LiveCloud(tmp_path / "cloud", settings={"CLOUDSITE_POLICY_FILE": str(tmp_path / "policy.yaml")})
    result = cloud.manage("up", "--port=0", check=False)
    assert result.returncode == 1
    assert "line 1: the rule for get_image has 'role:a,role:b'" in result.stderr
    assert "line 2: the rule for get_images lacks" in result.stderr


def test_the_reason_for_a_crash_is_its_exception_without_the_frames():
    output = (
        'Starting\nTraceback (most recent call last):\n  File "a.py"\n    f()\nOSError: Full\n  at ^\nBye\n'
    )
    assert processes.last_words(output) == "OSError: Full\n  at ^\nBye"
