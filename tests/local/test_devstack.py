"""`up --devstack`, on a new folder and on one that is in use."""

import configparser
import os
import shutil
import stat
import sys
from dataclasses import replace

import pytest
import requests
import yaml

from cloudsite.core import qcow2
from cloudsite.local import logins, tempest_conf
from cloudsite.local.folder import Cloud
from tests.kit.live import LiveCloud, run

SMALL = ("--cells=1", "--hosts=1")


def sourced(openrc, *arguments):
    script = 'set -eu; file=$1; shift; . "$file"; env -0'
    said = run(["sh", "-c", script, "sh", openrc, *arguments], env={"PATH": os.environ["PATH"]}).stdout
    return dict(line.split("=", 1) for line in said.split("\0") if line.startswith("OS_"))


def log_in(auth):
    user = {"name": auth["username"], "password": auth["password"], "domain": {"id": "default"}}
    project = {"name": auth.get("project_name"), "domain": {"id": "default"}}
    scope = {"system": {"all": True}} if "system_scope" in auth else {"project": project}
    body = {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}}
    return requests.post(f"{auth['auth_url']}/auth/tokens", json=body, timeout=60).status_code


def named(cloud, path):
    found = cloud.admin.get(path, expect=200).json()[path.rpartition("/")[2]]
    assert len({each["name"] for each in found}) == len(found)
    return {each["name"]: each for each in found}


def check_files(cloud):
    folder = cloud.folder
    for file in (folder.clouds_yaml, folder.openrc, folder.tempest_conf):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
    clouds = yaml.safe_load(folder.clouds_yaml.read_text())["clouds"]
    assert list(clouds)[2:] == ["devstack", "devstack-alt", "devstack-admin", "devstack-system-admin"]
    assert {(each["auth_type"], log_in(each["auth"])) for each in clouds.values()} == {("password", 201)}
    for arguments in [(), ("admin",), ("admin", "admin"), ("alt_demo", "alt_demo")]:
        variables = sourced(folder.openrc, *arguments)
        assert log_in({name[3:].lower(): value for name, value in variables.items()}) == 201
    config = configparser.ConfigParser()
    config.read(folder.tempest_conf)
    assert config["identity"]["uri_v3"] == f"{cloud.url}/identity/v3"
    assert config["compute"]["image_ref"] == named(cloud, "/image/v2/images")["cirros-stand-in"]["id"]
    assert config["network"]["public_network_id"] == named(cloud, "/network/v2.0/networks")["public"]["id"]


@pytest.mark.live
@pytest.mark.long
def test_a_plain_start_on_another_port_keeps_devstacks_logins_and_files(tmp_path):
    with LiveCloud(tmp_path / "cloud", *SMALL, "--devstack") as cloud:
        assert "Warning" not in cloud.output
        assert named(cloud, "/compute/v2.1/flavors")["m1.xlarge"]["id"] == "5"
        assert named(cloud, "/image/v2/images")["cirros-stand-in"]["disk_format"] == "qcow2"
        cloud.options = ()
        cloud.restart()
        check_files(cloud)


@pytest.mark.live
@pytest.mark.long
def test_a_folder_in_use_keeps_what_its_user_made(tmp_path):
    with LiveCloud(tmp_path / "cloud", *SMALL) as cloud:
        assert not cloud.folder.openrc.exists() and not cloud.folder.tempest_conf.exists()
        flavor = {"id": "5", "name": "mine", "vcpus": 1, "ram": 64, "disk": 1}
        cloud.admin.post("/compute/v2.1/flavors", json={"flavor": flavor}, expect=200)
        body = {"user": {"name": "alt_demo", "password": "my own password"}}
        user = cloud.admin.post("/identity/v3/users", json=body, expect=201).json()["user"]
        private = named(cloud, "/network/v2.0/networks")["private"]
        subnet = {"network_id": private["id"], "cidr": "10.9.0.0/24", "ip_version": 4}
        cloud.admin.post("/network/v2.0/subnets", json={"subnet": subnet}, expect=201)
        router = named(cloud, "/network/v2.0/routers")["router1"]
        cloud.admin.put(f"/network/v2.0/routers/{router['id']}", json={"router": {"name": "r"}}, expect=200)

        cloud.options = ("--devstack",)
        cloud.restart()
        assert cloud.output.count("Warning") == 1 and "alt_demo of your own" in cloud.output
        assert named(cloud, "/identity/v3/users")["alt_demo"] == user | {
            "links": {"self": f"{cloud.url}/identity/v3/users/{user['id']}"}
        }
        flavors = named(cloud, "/compute/v2.1/flavors")
        assert flavors["mine"]["id"] == "5" and "m1.xlarge" in flavors
        assert list(named(cloud, "/network/v2.0/routers")) == ["r"]

        cloud.admin.patch(f"/identity/v3/users/{user['id']}", json={"user": {"name": "me"}}, expect=200)
        cloud.admin.delete(f"/compute/v2.1/flavors/{flavors['m1.xlarge']['id']}", expect=202)
        cloud.restart()
        assert "Warning" not in cloud.output
        assert "m1.xlarge" not in named(cloud, "/compute/v2.1/flavors")
        check_files(cloud)


def test_openrc_keeps_any_password_and_name_whole(tmp_path):
    odd = "a 'b' \"c\" $HOME `d` \\ *"
    openrc = tmp_path / "openrc"
    openrc.write_text(logins.openrc(replace(Cloud(), member_password=odd), "http://127.0.0.1:1"))
    assert sourced(openrc)["OS_PASSWORD"] == odd
    stranger = sourced(openrc, odd, odd)
    assert stranger["OS_USERNAME"] == stranger["OS_PROJECT_NAME"] == odd and "OS_PASSWORD" not in stranger


def test_tempest_conf_escapes_a_dollar_sign():
    assert "admin_password = a$$b%" in tempest_conf.text({"auth": {"admin_password": "a$b%"}})


def test_the_files_are_written_without_django():
    code = "import sys, cloudsite.local.tempest_conf, cloudsite.local.up; assert 'django' not in sys.modules"
    run([sys.executable, "-c", code], env=os.environ)


@pytest.mark.skipif(not shutil.which("qemu-img"), reason="needs qemu-img")
@pytest.mark.parametrize("start", [b"", b"boot sector"])
def test_qemu_reads_our_qcow2(tmp_path, start):
    (tmp_path / "disk").write_bytes(qcow2.disk(2**20, start))
    run(["qemu-img", "check", tmp_path / "disk"], env=os.environ)
    run(["qemu-img", "convert", "-fqcow2", "-Oraw", tmp_path / "disk", tmp_path / "raw"], env=os.environ)
    assert (tmp_path / "raw").read_bytes() == start.ljust(2**20, b"\0")
