"""examples/ansible: a playbook creates a server, finds nothing to change the second time, and deletes it."""

import os
import tempfile
from pathlib import Path

from tests.kit.live import BUSY, ROOT, LiveCloud, run


def main():
    playbook = [
        Path(os.environ["CONFORMANCE_VENV"]) / "bin/ansible-playbook",
        ROOT / "examples/ansible/server.yml",
    ]
    with (
        tempfile.TemporaryDirectory() as directory,
        LiveCloud(Path(directory) / "cloud", "--postgres", settings=BUSY) as cloud,
    ):
        env = {**cloud.env, "ANSIBLE_HOME": directory, "ANSIBLE_REMOTE_TMP": directory, "LC_ALL": "C.UTF-8"}
        for tag, changed, left in [("create", 1, ["ACTIVE"]), ("create", 0, ["ACTIVE"]), ("delete", 1, [])]:
            said = run([*playbook, f"--tags={tag}"], env=env).stdout
            servers = cloud.member.get("/compute/v2.1/servers/detail", expect=200).json()["servers"]
            assert f"changed={changed}" in said and [each["status"] for each in servers] == left, said
            print(f"{tag}: {changed} changed")


if __name__ == "__main__":
    main()
