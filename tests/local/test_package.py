"""The wheel, installed where the checkout cannot be seen."""

import os
import re
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.http.negotiation import BROWSER_COOKIE
from tests.kit.live import ROOT, LiveCloud, run
from tests.kit.waiting import eventually

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
PACKAGES = ("cloudsite", "compute", "placement", "baremetal", "migrations_plan")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = ("wheel", "--no-deps", "--no-build-isolation", "--no-index", f"--wheel-dir={folder}")
    run([*PIP, *build, ROOT], env=os.environ)
    (built,) = folder.glob("*.whl")
    return built


def files_below(folder):
    paths = (path for path in (ROOT / folder).rglob("*") if "__pycache__" not in path.parts)
    return {str(path.relative_to(ROOT)) for path in paths if path.is_file()}


def test_the_wheel_has_every_source_file_template_and_static_file(wheel):
    expected = {name for package in PACKAGES for name in files_below(package)}
    expected |= {f"cloudsite/{name}" for name in files_below("templates")}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_has_the_release_as_its_version(wheel):
    assert wheel.name.startswith(f"cloudsite-{RELEASE}-")


@pytest.mark.live
@pytest.mark.long
def test_the_installed_command_runs_a_cloud_outside_the_checkout(wheel, tmp_path):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    install = ("install", "--no-deps", "--no-index", wheel)
    run([*PIP, f"--python={environment / 'bin/python'}", *install], env=os.environ)
    # The libraries are borrowed from this virtualenv, which spares the test a download.
    (site_packages,) = environment.glob("lib/*/site-packages")
    (site_packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    with LiveCloud(tmp_path / "cloud", "--cells=1", program=[environment / "bin/cloudsite"]) as cloud:
        server = cloud.member.boot(
            networks=[{"uuid": cloud.openstack_json("network", "show", "private")["id"]}]
        )
        cloud.openstack("volume", "create", "--size=1", "data")
        eventually(lambda: cloud.openstack_json("volume", "show", "data")["status"] == "available")
        cloud.openstack("server", "add", "volume", server, "data")
        address = cloud.openstack_json("floating", "ip", "create", "public")["floating_ip_address"]
        cloud.openstack("server", "add", "floating", "ip", server, address)
        eventually(lambda: cloud.openstack_json("volume", "show", "data")["status"] == "in-use")

        cookies = {BROWSER_COOKIE: cloud.member.token}
        page = requests.get(f"{cloud.url}/servers/{server}", cookies=cookies, timeout=60)
        assert page.status_code == 200 and not page.history
        assert address in cloud.openstack_json("server", "show", server)["addresses"]["private"]
        stylesheet = re.search(r'href="(/static/[^"]+)"', page.text)[1]
        assert requests.get(cloud.url + stylesheet, timeout=60).status_code == 200
        where = cloud.manage("shell", "-c", "import compute; print(compute.__file__)").stdout
        assert Path(where.splitlines()[-1]).is_relative_to(site_packages)


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for dependency in map(Requirement, project["dependencies"]):
        assert pins[canonicalize_name(dependency.name)] in dependency.specifier
