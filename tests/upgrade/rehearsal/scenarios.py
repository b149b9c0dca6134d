import contextlib
import json

from tests.kit.live import LiveCloud
from tests.kit.waiting import eventually
from tests.upgrade.rehearsal.load import PORTS, SERVERS, Load
from tests.upgrade.rehearsal.relics import KEEP_SOFT_DELETED, Relics
from tests.upgrade.rehearsal.site import NODES, WORKERS, Site

ORDER = ("api1", "one", "api2", "two")


@contextlib.contextmanager
def under_load(cloud, old):
    site = Site(cloud, old)
    try:
        load = Load(cloud)
        load.stage(f"release {old.number} alone")
        yield site, load
        load.stop()
        load.report()
        load.check_every_write()
        assert [site.balancer.figures(node)["wretr"] for node in NODES] == ["0", "0"], "haproxy retried"
    finally:
        site.stop()


def rolling(folder, old, new):
    """Expand, replace each process, take one of each kind back and forward, and migrate the data."""
    with LiveCloud(folder, "--postgres", settings=KEEP_SOFT_DELETED, program=old.manage) as cloud:
        relics = Relics(cloud)
        relics.plant(bindings=False)
        with under_load(cloud, old) as (site, load):
            assert "upgrade expand" in site.manage(new, "worker", "--name=early", status=1)
            load.stage("expand")
            site.manage(new, "upgrade", "expand")
            for name in ORDER:
                load.stage(f"replace {name}")
                site.replace(name, new)
            for name in (NODES[0], WORKERS[0]):
                load.stage(f"roll {name} back")
                site.replace(name, old)
            assert f"still runs release {old.number}" in site.manage(new, "upgrade", "finalize", status=1)
            for name in (NODES[0], WORKERS[0]):
                load.stage(f"roll {name} forward")
                site.replace(name, new)

            load.stage("convert on access")
            relics.show_converted(relics.read_each)
            load.stage("convert by Celery")
            relics.plant(bindings=True)
            relics.show_converted(lambda: site.manage(new, "upgrade", "backfill", "start"))
            eventually(lambda: not any(each["running"] for each in site.status(new)["data_migrations"]))
            load.stage("convert by the command")
            relics.plant(bindings=True)
            relics.show_converted(lambda: _migrate_in_two_runs(site, new))

            load.stage("finalize")
            _finalize(site, old, new)


def cell_down(folder, old, new):
    """The same with cell2's database stopped through the expand and the restarts."""
    with LiveCloud(folder, "--postgres", program=old.manage) as cloud:
        stranded = cloud.admin.boot("stranded", host="cell2-host1")
        cloud.manage("cell", "disable", "cell2")  # The load's own servers must not be in it.

        def status():
            return cloud.admin.get(f"{SERVERS}/{stranded}", version="2.69", expect=200).json()["server"][
                "status"
            ]

        with under_load(cloud, old) as (site, load):
            load.stage("stop cell2")
            cloud.manage("local", "stop", "cell2")
            load.stage("expand without cell2")
            assert "cell2: not expanded" in site.manage(new, "upgrade", "expand", status=1)
            for name in ORDER:
                load.stage(f"replace {name}")
                site.replace(name, new)
            assert "cell2 is down" in site.manage(new, "upgrade", "check", status=2)
            assert "cell2 is down" in site.manage(new, "upgrade", "contract", status=1)

            load.stage("start cell2, still unexpanded")
            cloud.manage("local", "start", "cell2")
            assert "cell2 is not expanded" in site.manage(new, "upgrade", "finalize", status=1)
            assert status() == "UNKNOWN"
            load.stage("expand cell2")
            site.manage(new, "upgrade", "expand")
            eventually(lambda: status() == "ACTIVE", "cell2 to be in service")
            load.stage("finalize")
            _finalize(site, old, new)


def embedded(folder, old, new):
    """A SQLite cloud that the previous release made opens whole, and goes on working."""
    with LiveCloud(folder, program=old.manage) as cloud:
        servers = [cloud.member.boot(f"server-{number}", metadata={"note": "ñ ✓"}) for number in range(4)]
        cloud.member.delete_server(servers.pop())
        cloud.member.post("/compute/v2.1/os-keypairs", json={"keypair": {"name": "key"}}, expect=200)
        before = _contents(cloud)
        cloud.stop()
        cloud.program = new.manage
        cloud.start()
        _assert_kept(before, _contents(cloud), "")
        cloud.member.delete_server(servers.pop())
        cloud.member.boot("afterwards")
        eventually(
            lambda: cloud.manage("upgrade", "check", check=False).returncode == 0, "the upgrade to end"
        )
        print(f"  Found again: {', '.join(f'{len(rows)} {kind}' for kind, rows in before.items())}.")


def _migrate_in_two_runs(site, new):
    site.manage(new, "online_data_migrations", "--max-count=5", status=1)
    site.manage(new, "migrate-data")


def _finalize(site, old, new):
    site.manage(new, "upgrade", "finalize")
    assert "is final" in site.manage(old, "worker", "--name=late", status=1)
    site.manage(new, "online_data_migrations")
    site.manage(new, "upgrade", "contract")
    site.manage(new, "upgrade", "check")


def _contents(cloud):
    found = {}
    for kind, path in {
        "servers": f"{SERVERS}/detail?all_tenants=1",
        "flavors": "/compute/v2.1/flavors/detail",
        "keypairs": f"/compute/v2.1/os-keypairs?user_id={cloud.member.user_id}",
        "images": "/image/v2/images",
        "networks": "/network/v2.0/networks",
        "subnets": "/network/v2.0/subnets",
        "ports": PORTS,
        "security_groups": "/network/v2.0/security-groups",
        "users": "/identity/v3/users",
        "projects": "/identity/v3/projects",
        "resource_providers": "/placement/resource_providers",
        "nodes": "/baremetal/v1/nodes/detail",
    }.items():
        version = {"compute": "2.74", "baremetal": "1.60"}.get(path.split("/")[1])
        text = cloud.admin.get(path, version=version, expect=200).text
        found[kind] = json.loads(text.replace(cloud.url, ""))[kind]
        assert found[kind], f"There are no {kind} to compare."
    return found


def _assert_kept(before, after, where):
    """A later release may show more fields, and never fewer or other values."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key, value in before.items():
            _assert_kept(value, after.get(key), f"{where}.{key}")
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            _assert_kept(*pair, f"{where}[{index}]")
    else:
        assert before == after, f"{where} was {before!r} and is {after!r}"
