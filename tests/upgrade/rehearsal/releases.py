"""The code of each earlier release, from its real commit, and of this checkout."""

import hashlib
import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cache

from cloudsite.core.fleet.release import RELEASE
from tests.kit.live import MANAGE, ROOT

RELEASE_FILE = "cloudsite/core/fleet/release.py"


@dataclass(frozen=True)
class Release:
    number: int
    manage: tuple


CURRENT = Release(RELEASE, MANAGE)


def git(*arguments):
    return subprocess.run(["git", "-C", ROOT, *arguments], capture_output=True, check=False).stdout


def previous():
    return earlier(RELEASE - 1)


@cache
def earlier(number):
    """Unpack it under .cache/, with a virtualenv that it shares only with releases of the same pins."""
    commit = commit_of(number)
    folder = ROOT / ".cache" / "releases" / commit
    if not (folder / "unpacked").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xC", folder], input=git("archive", commit), check=True)
        (folder / "unpacked").touch()
    pins = hashlib.sha256((folder / "requirements.txt").read_bytes()).hexdigest()
    venv = folder.with_name(f"venv-{pins[:12]}")
    subprocess.run([ROOT / "scripts/make-venv", venv, folder / "requirements.txt"], check=True)
    print(f"Release {number} is commit {commit[:12]}.")
    return Release(number, (venv / "bin/python", folder / "manage.py"))


def commit_of(number):
    named = json.loads((ROOT / f"migrations_plan/releases/{number}.json").read_text())["commit"]
    # A rebase renames the commit, but it is still the last one before the number was raised.
    raised = git("log", "--reverse", "--format=%H", f"-SRELEASE = {number + 1}", "--", RELEASE_FILE).split()
    for candidate in (named, *(f"{commit.decode()}^" for commit in raised[:1])):
        if f"RELEASE = {number}\n".encode() in git("show", f"{candidate}:{RELEASE_FILE}"):
            return git("rev-parse", candidate).decode().strip()
    sys.exit(f"This clone lacks release {number}, commit {named}. Run `git fetch --unshallow`.")
