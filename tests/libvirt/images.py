"""The guests' disks, which the scripts beside this file build from Debian's packages and keep in .cache."""

import subprocess
from pathlib import Path


def built(script):
    """The path of the image that this script makes."""
    done = subprocess.run([Path(__file__).with_name(script)], check=True, stdout=subprocess.PIPE, text=True)
    return Path(done.stdout.strip())
