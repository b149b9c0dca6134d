"""Local clouds and backups that earlier releases left behind, opened by this one."""

import contextlib
import json

from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.postgres import Cluster
from tests.kit.live import BUSY, LiveCloud, run
from tests.kit.waiting import eventually
from tests.production.site import Site
from tests.upgrade.rehearsal import releases
from tests.upgrade.rehearsal.load import PORTS, SERVERS

FIRST_WITH_BACKUPS = 2


def embedded(folder, old, new):
    """A stopped local cloud of any earlier release opens whole and works, and so does its backup."""
    first = releases.earlier(1)
    cases = [
        *((f"release {n} on SQLite", releases.earlier(n), (), None) for n in range(1, new.number)),
        ("release 1 on PostgreSQL", first, ("--postgres",), None),
        ("an unfinished upgrade to release 2", first, (), _begin_upgrade_to_release_2),
    ]
    for name, maker, options, meddle in cases:
        print(f"  {name}", flush=True)
        directory = folder / name.replace(" ", "-")
        directory.mkdir(parents=True)
        for each in (folder, directory):
            each.chmod(0o711)  # Under root, PostgreSQL runs as another user.
        with LiveCloud(directory / "cloud", *options, settings=BUSY, program=maker.manage) as cloud:
            servers = _fill(cloud)
            if meddle:
                meddle(cloud)
            before = _contents(cloud)
            _manage(
                cloud, releases.earlier(max(maker.number, FIRST_WITH_BACKUPS)), "backup", directory / "backup"
            )
            cloud.stop()

            cloud.program = new.manage
            cloud.start()
            assert "Warning" not in cloud.output, cloud.output
            assert cloud.sql("cell1", "SELECT name FROM compute_host WHERE node_uuid IS NULL") == []
            _check_whole_and_working(cloud, before, servers)
            eventually(
                lambda: cloud.manage("upgrade", "check", check=False).returncode == 0, "the upgrade to end"
            )
            cloud.stop()
            with _restored(cloud, directory) as site:
                _check_whole_and_working(cloud, before, servers)
                for step in ("finalize", "check"):
                    site.manage("upgrade", step)
        print(f"    found in both: {', '.join(f'{len(rows)} {kind}' for kind, rows in before.items())}")


def _fill(cloud):
    servers = [cloud.member.boot(f"server-{number}", metadata={"note": "ñ ✓"}) for number in range(4)]
    cloud.member.delete_server(servers.pop())
    cloud.member.post("/compute/v2.1/os-keypairs", json={"keypair": {"name": "key"}}, expect=200)
    _add_port(cloud, "unbound", {})
    _add_port(cloud, "bound", {"binding:host_id": "cell1-host1", "binding:profile": {"b": "ñ", "a": [1]}})
    return servers


def _add_port(cloud, name, binding):
    (network,) = cloud.admin.get("/network/v2.0/networks?name=private", expect=200).json()["networks"]
    cloud.admin.post(PORTS, json={"port": {"network_id": network["id"], "name": name, **binding}}, expect=201)


def _begin_upgrade_to_release_2(cloud):
    """Release 1 goes on writing after the ports are converted, so one binding is stale and one missing."""
    _manage(cloud, releases.earlier(2), "upgrade", "expand")
    _manage(cloud, releases.earlier(2), "online_data_migrations")
    (port,) = cloud.admin.get(f"{PORTS}?name=bound", expect=200).json()["ports"]
    cloud.admin.put(f"{PORTS}/{port['id']}", json={"port": {"binding:host_id": "cell2-host2"}}, expect=200)
    _add_port(cloud, "late", {"binding:host_id": "cell1-host2"})


def _manage(cloud, release, *arguments):
    run([*release.manage, *arguments], env=cloud.env)


@contextlib.contextmanager
def _restored(cloud, directory):
    """Restore the backup into new databases, and turn the cloud's clients to an API node that serves them."""
    made = cloud.folder.read_cloud()
    with contextlib.ExitStack() as cleanup:
        urls = {name: f"sqlite://{directory}/{name}.sqlite3" for name in made.database_names}
        if made.postgres:
            cluster = Cluster(directory / "postgres", durable=False)
            cleanup.callback(cluster.stop)
            cluster.start()
            for name in urls:
                cluster.create_database(name)
                urls[name] = cluster.url(name)
        site = cleanup.enter_context(
            Site(directory / "logs", urls.pop("control"), secret_key=made.secret_key)
        )
        site.manage("restore", directory / "backup", *(f"--cell={name}={url}" for name, url in urls.items()))
        address = f"{LOOPBACK}:{free_port()}"
        site.start("api", "serve", f"--bind={address}", "--workers=1", "--run-operations", ready="Booting")
        cloud.url = f"http://{address}"
        yield site


def _check_whole_and_working(cloud, before, servers):
    after = _contents(cloud)
    _discount_new_traits(before["resource_providers"], after["resource_providers"])
    _assert_kept(before, after, "")
    cloud.member.delete_server(servers[0])
    booted = cloud.admin.wait_for_status(cloud.member.boot("afterwards"), "ACTIVE")
    ports = cloud.admin.get(f"{PORTS}?device_id={booted['id']}", expect=200).json()["ports"]
    assert [port["binding:host_id"] for port in ports] == [booted["OS-EXT-SRV-ATTR:host"]]


def _discount_new_traits(before, after):
    """Within a minute of the start, a reconciler gives each simulated host the traits that are new."""
    for was, now in zip(before, after, strict=True):
        if set(now["traits"]) > set(was["traits"]):
            now.update(traits=was["traits"], generation=now["generation"] - 1)


def _contents(cloud):
    """An API process calls every host UNKNOWN until its next heartbeat has shown it the workers."""

    def with_known_hosts():
        found = _read_everything(cloud)
        return all(server["host_status"] != "UNKNOWN" for server in found["servers"]) and found

    return eventually(with_known_hosts, "the API to see a worker")


def _read_everything(cloud):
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
        "nodes": "/baremetal/v1/nodes/detail?resource_class=demo",  # Opening a cloud adds its hosts' BMCs.
    }.items():
        version = {"compute": "2.74", "baremetal": "1.60"}.get(path.split("/")[1])
        text = cloud.admin.get(path, version=version, expect=200).text
        found[kind] = json.loads(text.replace(cloud.url, ""))[kind]
        assert found[kind], f"There are no {kind} to compare."
    for node in found["nodes"]:
        del node["conductor"]  # It is not stored: it is whichever live worker the node falls to.
    for provider in found["resource_providers"]:
        path = f"/placement/resource_providers/{provider['uuid']}/traits"
        held = cloud.admin.get(path, version="1.6", expect=200).json()
        provider.update(traits=sorted(held["traits"]), generation=held["resource_provider_generation"])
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
