"""Fuzz every route with schemathesis. No answer may be a 5xx.

Some bodies hold the address of a BMC or an image, so the cloud and the fuzzer run in a network namespace of
their own, which has only loopback. Without one, nothing runs.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.conformance.isolation import isolated


def main():
    parser = argparse.ArgumentParser(prog="scripts/conformance schemathesis --", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--examples", type=int, default=4, help="for each case that has a body; half for others"
    )
    parser.add_argument("--only", default="", help="scenes, as for pytest's -k")
    options = parser.parse_args()
    effort = {"FUZZ_SEED": str(options.seed), "FUZZ_EXAMPLES": str(options.examples)}
    suite = Path(__file__).with_name("every_route.py")
    pytest = (sys.executable, "-m", "pytest", suite, "-qs", "--tb=short", "--show-capture=no", "--timeout=0")
    with TemporaryDirectory() as folder:
        command = isolated(*pytest, f"--basetemp={folder}/tests", "-k", options.only)
        return subprocess.run(command, env=os.environ | effort, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
