"""What this machine's kernel can do to limit traffic."""

import subprocess

from tests.libvirt.lab import ENVIRONMENT

_NEEDS = {
    "inbound": "tc qdisc add dev lo root handle 1: htb && tc filter add dev lo parent 1: handle 1 fw && "
    "tc qdisc replace dev lo root sfq",
    "outbound": "tc qdisc add dev lo ingress && "
    "tc filter add dev lo parent ffff: u32 match u32 0 0 police rate 1mbit burst 10k drop",
}


def kernel_can_limit(way):
    """Whether it has the modules that libvirt uses for a guest's inbound or outbound traffic."""
    command = ["unshare", "--net", "sh", "-c", _NEEDS[way]]
    return subprocess.run(command, capture_output=True, env=ENVIRONMENT).returncode == 0
