"""examples/opentofu: apply, plan no change, never plan a replacement while a cell is down, and destroy."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.kit.live import BUSY, ROOT, LiveCloud, run
from tests.kit.waiting import eventually

PACKAGES = ("opentofu=1.11", "terraform-provider-openstack=1.31")
PREFIX = ROOT / ".cache/conformance/opentofu"
SERVERS = "/compute/v2.1/servers/detail"


def install():
    """Returns the folder of the provider's program."""
    if not (PREFIX / "bin/tofu").exists():
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if conda is None:
            sys.exit("This suite takes OpenTofu and its provider from conda-forge. Install micromamba.")
        channel = ("--override-channels", "--channel", "conda-forge")
        subprocess.run(
            [conda, "create", "--yes", "--quiet", "--prefix", PREFIX, *channel, *PACKAGES], check=True
        )
    return next(PREFIX.rglob("terraform-provider-openstack_v*")).parent


def main():
    provider = install()
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--postgres", settings=BUSY) as cloud,
    ):
        work = Path(directory) / "work"
        work.mkdir()
        shutil.copy(ROOT / "examples/opentofu/main.tf", work)
        overrides = f'dev_overrides {{\n"terraform-provider-openstack/openstack" = "{provider}"\n}}'
        (work / "tofurc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
        env = {**cloud.env, "TF_CLI_CONFIG_FILE": str(work / "tofurc")}

        def tofu(*arguments, check=True):
            return run(
                [PREFIX / "bin/tofu", *arguments, "-input=false", "-json"], env=env, cwd=work, check=check
            )

        def planned():
            ended = tofu("plan", check=False)
            said = [json.loads(line) for line in ended.stdout.splitlines()]
            return (
                ended.returncode,
                [line["@message"] for line in said if line["type"] == "planned_change"],
                ended.stdout,
            )

        def listed(collection, **filters):
            (found,) = cloud.member.get(f"/network/v2.0/{collection}", params=filters).json().values()
            return found

        def statuses():
            return [each["status"] for each in cloud.member.get(SERVERS, version="2.69").json()["servers"]]

        def volumes():
            return [
                (each["status"], each["size"], [held["server_id"] for held in each["attachments"]])
                for each in cloud.member.get("/volume/v3/volumes/detail").json()["volumes"]
            ]

        tofu("apply", "-auto-approve")
        assert statuses() == ["ACTIVE"] * 4
        assert planned()[:2] == (0, []), planned()
        (floating,) = listed("floatingips")
        (first,) = cloud.member.get(SERVERS, params={"name": "web-1"}).json()["servers"]
        addresses = {each["OS-EXT-IPS:type"]: each["addr"] for each in first["addresses"]["web"]}
        assert addresses == {
            "fixed": floating["fixed_ip_address"],
            "floating": floating["floating_ip_address"],
        }
        assert first["security_groups"] == [{"name": "web"}]
        assert volumes() == [("in-use", 1, [first["id"]])]
        print("Applied a network, a router, a group, 4 servers, a floating IP and an attached volume.")

        env["TF_VAR_data_gb"] = "2"
        tofu("apply", "-auto-approve")
        assert volumes() == [("in-use", 2, [first["id"]])]
        assert planned()[:2] == (0, []), planned()
        print("Grew the volume while it was attached. After each apply, a plan has no change.")

        (cell,), *_ = cloud.sql("control", "SELECT cell FROM compute_instancemapping")
        for how in ("stop", "freeze"):
            with cloud.outage(how, cell):
                assert "UNKNOWN" in statuses()
                status, changes, said = planned()
                assert (status, changes) == (1, []) and "Internal Server Error" in said, said
            eventually(lambda: all(statuses() == ["ACTIVE"] * 4 for _ in range(20)), "the cell to come back")
        print(f"With {cell} stopped, and frozen, the plan stops with an error and replaces nothing.")

        tofu("destroy", "-auto-approve")
        assert statuses() == volumes() == listed("floatingips") == listed("routers") == listed("ports") == []
        assert listed("networks", name="web") == listed("security-groups", name="web") == []
        assert cloud.member.get("/compute/v2.1/os-keypairs").json()["keypairs"] == []
        print("Destroyed them all.")


if __name__ == "__main__":
    main()
