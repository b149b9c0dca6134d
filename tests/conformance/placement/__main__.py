"""OpenStack Placement's own gabbi suite, over HTTP. Arguments go to gabbits.py: `--only 'traits*' -v`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.kit.live import BUSY, LiveCloud

EXPECTED_TO_PASS = 856


def main(arguments):
    python = Path(os.environ["CONFORMANCE_VENV"]) / "bin" / "python"
    with (
        tempfile.TemporaryDirectory() as folder,
        LiveCloud(Path(folder) / "cloud", "--postgres", "--hosts=0", settings=BUSY) as cloud,
    ):
        command = [
            python,
            "-I",  # Its `placement` package is OpenStack's, not ours.
            Path(__file__).with_name("gabbits.py"),
            f"--url={cloud.url}/placement",
            f"--token={cloud.admin.token}",
            f"--user-token={cloud.member.token}",
            "--strict",
            *(arguments or [f"--at-least={EXPECTED_TO_PASS}"]),
        ]
        return subprocess.run(command, cwd=folder, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
