"""The arguments of deploy/ovn-host. It finds no program that could change this machine."""

import shutil
import subprocess

import pytest

from tests.kit.live import ROOT

JOIN = "--address 192.0.2.2 --join tcp:192.0.2.1:6642"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("", "Name at least one role"),
        ("centre", "neither a role nor an option"),
        ("central --address", "needs a value"),
        ("central --address 192.0.2.256", "IPv4 address"),
        ("central --join tcp:192.0.2.1:6642", "Leave out --join"),
        ("central --tls absent", "needs the file absent/key.pem"),
        ("central --bridge public=eth1", "for a hypervisor or a gateway"),
        ("central gateway", "needs --bridge or --nat"),
        ("central gateway --nat public=172.24.4.1", "PHYSNET=IP/LENGTH"),
        ("central gateway --nat public=172.24.4.1/24 --bridge public=eth1", "public is given twice"),
        ("hypervisor --address 192.0.2.2", "needs --join and --address"),
        ("hypervisor --address 192.0.2.2 --join 192.0.2.1", "tcp:IP:PORT"),
        ("hypervisor --address 192.0.2.2 --join ssl:192.0.2.1:6642", "needs --tls"),
        (f"hypervisor {JOIN} --bridge a,b:c=eth1", "PHYSNET=UPLINK"),
        (f"hypervisor {JOIN} --bridge a=eth1 --bridge b=eth1", "eth1 is given twice"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_run(arguments, reason, tmp_path):
    command = [shutil.which("bash"), ROOT / "deploy/ovn-host", *arguments.split()]
    done = subprocess.run(command, env={"PATH": str(tmp_path)}, cwd=tmp_path, capture_output=True, text=True)
    (said,) = done.stderr.splitlines()
    assert done.returncode == 2 and reason in said
