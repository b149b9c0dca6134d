"""Tempest's Compute API tests, 2.1 to 2.96. An argument narrows them: `-- test_server_tags`."""

import sys
import tempfile
from pathlib import Path

from tests.conformance.tempest import Tempest, narrowed
from tests.kit.live import LiveCloud

EXPECTED_TO_PASS = 419
CROWDED = {"CLOUDSITE_CELL_TIMEOUT": "10"}
"""Tempest shares the cores with the cloud, and a starved database is not what it tests."""
HERE = Path(__file__).parent


def settings(cloud):
    images = {image["name"]: image["id"] for image in cloud.admin.get("/image/v2/images").json()["images"]}
    return {
        "service_available": {"nova": True, "glance": True, "neutron": True, "cinder": True},
        "compute": {
            "image_ref": images["hello"],
            "image_ref_alt": images["hello-alt"],
            "flavor_ref": "1",
            "flavor_ref_alt": "2",
            "fixed_network_name": "private",
            "min_compute_nodes": 2,
            "min_microversion": "2.1",
            "max_microversion": "2.96",
            "build_timeout": 60,
        },
        "compute-feature-enabled": {
            "live_migration": True,
            "block_migration_for_live_migration": True,
            "live_migrate_back_and_forth": True,
            "can_migrate_between_any_hosts": False,
            "cold_migration": True,
            "resize": True,
            "rescue": True,
            "stable_rescue": True,
            "volume_backed_live_migration": True,
            "console_output": True,
            "vnc_console": True,
            "serial_console": True,
            "scheduler_enabled_filters": "all",
        },
        "volume": {"build_timeout": 60},
        "network-feature-enabled": {"floating_ips": False},
        "validation": {"run_validation": False},
    }


def main(arguments):
    with (
        tempfile.TemporaryDirectory() as folder,
        LiveCloud(Path(folder) / "cloud", "--postgres", "--migration-seconds=0.5", settings=CROWDED) as cloud,
    ):
        tempest = Tempest(cloud, folder, settings(cloud))
        status = tempest.run(
            f"--include-list={narrowed(HERE / 'include.txt', arguments, folder)}",
            f"--exclude-list={HERE / 'exclude.txt'}",
            at_least=1 if arguments else EXPECTED_TO_PASS,
            concurrency=4,  # The tests spend most of their time waiting between polls.
        )
        if status:
            tempest.print_logs()
        return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
