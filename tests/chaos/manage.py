"""`manage.py`, but each worker runs in a group of its own, by which the firewall knows its sockets."""

import os
import sys
from pathlib import Path

GROUPS = {"worker1": 61001, "worker2": 61002}

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])
    from cloudsite.cli import main

    for worker, group in GROUPS.items():
        if sys.argv[1:] == ["worker", f"--name={worker}"]:
            os.setgid(group)
    main()
