"""Each of examples/opentofu applies, plans no change, even after live migrations, and destroys.

The first also never plans a replacement while a cell is down. They run side by side, as they mostly wait.
"""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.conformance.opentofu.tofu import Tofu, install
from tests.kit.live import BUSY, LiveCloud
from tests.kit.waiting import eventually

OPTIONS = ("--postgres", "--hosts=4", "--migration-seconds=0.2")
"""Three servers that must stay apart can move only within a cell of four hosts."""
HOST = "OS-EXT-SRV-ATTR:host"


def first_example(cloud, tofu):
    tofu("apply", "-auto-approve")
    assert tofu.statuses() == ["ACTIVE"] * 4
    tofu.plans_no_change()
    (floating,) = tofu.listed("floatingips")
    first = tofu.servers()[0]
    addresses = {each["OS-EXT-IPS:type"]: each["addr"] for each in first["addresses"]["web"]}
    assert addresses == {"fixed": floating["fixed_ip_address"], "floating": floating["floating_ip_address"]}
    assert first["security_groups"] == [{"name": "web"}]
    assert tofu.volumes() == [("in-use", 1, [first["id"]])]
    print("Applied a network, a router, a group, 4 servers, a floating IP and an attached volume.")

    tofu.env["TF_VAR_data_gb"] = "2"
    tofu("apply", "-auto-approve")
    assert tofu.volumes() == [("in-use", 2, [first["id"]])]
    tofu.plans_no_change()
    print("Grew the volume while it was attached. After each apply, a plan has no change.")


def web_tier(cloud, tofu):
    tofu("apply", "-auto-approve")
    tofu.plans_no_change()
    migrate_all(cloud, tofu)
    blue, database, green = tofu.servers()
    assert [each["addr"] for each in database["addresses"]["shop"]] == ["192.168.20.10"]
    for front in (blue, green):
        assert [each["OS-EXT-IPS:type"] for each in front["addresses"]["shop"]] == ["fixed", "floating"]
        assert ("in-use", 5, [front["id"]]) in tofu.volumes()
    tofu.plans_no_change()
    print("Applied the web tier. A plan has no change, before and after its 3 servers migrate.")


def kubernetes(cloud, tofu):
    tofu("apply", "-auto-approve")
    tofu.plans_no_change()
    hosts = migrate_all(cloud, tofu)
    assert (len(set(hosts[:3])), len(set(hosts[3:]))) == (3, 2), hosts
    assert sorted(tofu.volumes()) == sorted(("in-use", 20, [each["id"]]) for each in tofu.servers())
    (port,) = tofu.listed("ports", name="k8s-control-1")
    assert {each["ip_address"] for each in port["allowed_address_pairs"]} == {"10.244.0.0/16", "10.20.0.5"}
    tofu.plans_no_change()
    print("Applied the cluster. A plan has no change, before and after its 5 servers migrate.")


def migrate_all(cloud, tofu):
    """Returns the servers' new hosts."""
    return [migrate(cloud, server["id"]) for server in tofu.servers()]


def migrate(cloud, server_id):
    path = f"/compute/v2.1/servers/{server_id}"
    source = cloud.admin.get(path).json()["server"][HOST]
    body = {"os-migrateLive": {"host": None, "block_migration": "auto"}}
    cloud.admin.post(f"{path}/action", json=body, version="2.74", expect=202)

    def arrived():
        server = cloud.admin.get(path).json()["server"]
        return server["status"] == "ACTIVE" and server[HOST] != source and server[HOST]

    return eventually(arrived, f"server {server_id} to leave {source}")


def lose_a_cell(cloud, tofu):
    mapping = "SELECT cell FROM compute_instancemapping WHERE uuid = %s"
    ((cell,),) = cloud.sql("control", mapping, [tofu.servers()[0]["id"]])
    for how in ("stop", "freeze"):
        with cloud.outage(how, cell):
            assert "UNKNOWN" in tofu.statuses()
            status, changes, said = tofu.plan()
            assert (status, changes) == (1, []) and "Internal Server Error" in said, said
        eventually(lambda: all(tofu.statuses() == ["ACTIVE"] * 4 for _ in range(20)), "the cell to come back")
    print(f"With {cell} stopped, and frozen, the plan stops with an error and replaces nothing.")


def main():
    provider = install()
    checks = {".": first_example, "web-tier": web_tier, "kubernetes": kubernetes}
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", *OPTIONS, settings=BUSY) as cloud,
        ThreadPoolExecutor(len(checks)) as pool,
    ):
        runs = {example: Tofu(cloud, provider, example) for example in checks}
        list(pool.map(lambda example: checks[example](cloud, runs[example]), checks))
        lose_a_cell(cloud, runs["."])
        list(pool.map(Tofu.destroy, runs.values()))
        print("Destroyed them all.")


if __name__ == "__main__":
    main()
