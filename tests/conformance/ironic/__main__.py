"""ironic-tempest-plugin's API tests, up to 1.62. An argument narrows them: `-- test_allocations`."""

import sys
import tempfile
from pathlib import Path

from tests.conformance.tempest import Tempest
from tests.kit.live import BUSY, LiveCloud

EXPECTED_TO_PASS = 270
PACKAGE = r"ironic_tempest_plugin\.tests\.api\.admin\."
MODULES = (
    r"test_(allocations|nodes|nodestates|ports|ports_negative|drivers|conductor"
    r"|chassis|portgroups|api_discovery|console|microversion_enforcement)\."
    # These must first create what is refused.
    r"(?!TestVolume(Connector|Target)\w+\.test_(show|update|delete)_)"
    r"(?!TestDeployTemplate\w+\.test_(create|show|update|delete)_)"
    r"(?!.*test_show_allocation_by_node)"  # It asks for the node "None", which no service has.
)

SETTINGS = {
    "service_available": {"ironic": True, "neutron": True},
    "network": {"shared_physical_network": True},
    "compute": {"fixed_network_name": "private"},
    "enforce_scope": {"ironic": True},
    "baremetal": {"driver": "fake-hardware", "max_microversion": "1.62"},
}


def main(arguments):
    selection = f"{PACKAGE}.*{arguments[0]}" if arguments else PACKAGE + MODULES
    with (
        tempfile.TemporaryDirectory() as folder,
        LiveCloud(Path(folder) / "cloud", "--postgres", "--hosts=0", settings=BUSY) as cloud,
    ):
        tempest = Tempest(cloud, folder, SETTINGS)
        return tempest.run(selection, at_least=1 if arguments else EXPECTED_TO_PASS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
