"""Tempest's Network API tests, and those of Nova's proxies. An argument narrows them: `-- test_routers`.

Tempest names addresses beyond this machine, so it and the cloud run in a namespace that has only loopback.
"""

import os
import socket
import sys
import tempfile
from pathlib import Path

from tests.conformance.compute.__main__ import CROWDED
from tests.conformance.compute.__main__ import settings as compute_settings
from tests.conformance.isolation import isolated
from tests.conformance.tempest import Tempest, narrowed
from tests.kit.live import LiveCloud

NETWORK_TESTS_TO_PASS = 220
HERE = Path(__file__).parent


def settings(cloud):
    (public,) = cloud.admin.get("/network/v2.0/networks?name=public").json()["networks"]
    extensions = cloud.admin.get("/network/v2.0/extensions").json()["extensions"]
    compute = compute_settings(cloud)
    del compute["compute"]["fixed_network_name"]
    return compute | {
        "auth": {"create_isolated_networks": True},
        "network": {"public_network_id": public["id"], "floating_network_name": "public"},
        "network-feature-enabled": {
            "api_extensions": ",".join(each["alias"] for each in extensions),
            "floating_ips": True,
            "ipv6_subnet_attributes": True,
            "port_security": True,
        },
    }


def shortfalls(outcomes):
    passed = {test for test, outcome in outcomes.items() if outcome == "success"}
    for test in (HERE / "scs-0128.txt").read_text().splitlines():
        if not test.startswith("#") and test not in passed:
            yield f"SCS-0128 requires {test}, which did not pass."
    count = sum(test.startswith("tempest.api.network.") for test in passed)
    print(f"{count} tests of tempest.api.network passed.")
    if count < NETWORK_TESTS_TO_PASS:
        yield f"At least {NETWORK_TESTS_TO_PASS} must."


def main(arguments):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through scripts/conformance."
    with (
        tempfile.TemporaryDirectory() as folder,
        LiveCloud(Path(folder) / "cloud", "--postgres", settings=CROWDED) as cloud,
    ):
        tempest = Tempest(cloud, folder, settings(cloud))
        status = tempest.run(
            f"--include-list={narrowed(HERE / 'include.txt', arguments, folder)}",
            f"--exclude-list={HERE / 'exclude.txt'}",
            concurrency=4,
        )
        missed = [] if arguments else list(shortfalls(tempest.outcomes()))
        print(*missed, sep="\n")
        for log in sorted(cloud.folder.logs.glob("*.log")) if status else ():
            print(f"--- {log.name}\n{log.read_text()[-5000:]}")
        return int(bool(status or missed))


if __name__ == "__main__":
    if sys.argv[1:2] != ["--isolated"]:
        os.execvp("unshare", isolated(sys.executable, "-m", __package__, "--isolated", *sys.argv[1:]))
    sys.exit(main(sys.argv[2:]))
