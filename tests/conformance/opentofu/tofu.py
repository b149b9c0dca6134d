"""Install OpenTofu and its OpenStack provider, and run them on one of the examples."""

import json
import shutil
import subprocess
import sys

import yaml

from tests.kit.live import ROOT, run

PACKAGES = ("opentofu=1.11", "terraform-provider-openstack=1.31")
PREFIX = ROOT / ".cache/conformance/opentofu"
EXAMPLES = ROOT / "examples/opentofu"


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


class Tofu:
    """An example in a folder of its own. It runs in a new project, so that several can run at once."""

    def __init__(self, cloud, provider, example):
        self.member = cloud.new_project()
        self.work = cloud.folder.path.with_name(self.member.project)
        self.work.mkdir()
        shutil.copy(EXAMPLES / example / "main.tf", self.work)
        overrides = f'dev_overrides {{\n"terraform-provider-openstack/openstack" = "{provider}"\n}}'
        (self.work / "tofurc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
        clouds = yaml.safe_load(cloud.folder.clouds_yaml.read_text())
        clouds["clouds"]["cloudsite"]["auth"].update(
            username=self.member.user, password=self.member.password, project_name=self.member.project
        )
        (self.work / "clouds.yaml").write_text(yaml.safe_dump(clouds))
        self.env = {
            **cloud.env,
            "TF_CLI_CONFIG_FILE": str(self.work / "tofurc"),
            "OS_CLIENT_CONFIG_FILE": str(self.work / "clouds.yaml"),
        }

    def __call__(self, *arguments, check=True):
        # The provider waits some seconds for each resource, so all that can be made at once should be.
        command = [PREFIX / "bin/tofu", *arguments, "-input=false", "-json", "-parallelism=30"]
        return run(command, env=self.env, cwd=self.work, check=check)

    def plan(self):
        """Its exit status, the changes that it would make, and all that it said."""
        ended = self("plan", check=False)
        said = [json.loads(line) for line in ended.stdout.splitlines()]
        changes = [line["@message"] for line in said if line["type"] == "planned_change"]
        return ended.returncode, changes, ended.stdout

    def plans_no_change(self):
        status, changes, said = self.plan()
        assert (status, changes) == (0, []), said

    def listed(self, collection, **filters):
        (found,) = self.member.get(f"/network/v2.0/{collection}", params=filters).json().values()
        return found

    def servers(self):
        found = self.member.get("/compute/v2.1/servers/detail", version="2.69").json()["servers"]
        return sorted(found, key=lambda server: server.get("name", ""))

    def statuses(self):
        return [each["status"] for each in self.servers()]

    def volumes(self):
        return [
            (each["status"], each["size"], [held["server_id"] for held in each["attachments"]])
            for each in self.member.get("/volume/v3/volumes/detail").json()["volumes"]
        ]

    def destroy(self):
        self("destroy", "-auto-approve")
        assert self.servers() == self.volumes() == []
        assert self.listed("floatingips") == self.listed("routers") == self.listed("ports") == []
        assert sorted(each["name"] for each in self.listed("networks")) == ["private", "public"]
        assert {each["name"] for each in self.listed("security-groups")} <= {"default"}
        assert self.member.get("/compute/v2.1/os-keypairs").json()["keypairs"] == []
        assert self.member.get("/compute/v2.1/os-server-groups").json()["server_groups"] == []
