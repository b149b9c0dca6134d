"""Drop the packets between one worker and one database, while every other process still reaches it.

Use it only in the run's own network namespace, on a cloud that `PROGRAM` has started.
"""

import json
import shutil
import sys
from urllib.parse import urlsplit

from tests.chaos import manage
from tests.chaos.faults import Outage, Target
from tests.chaos.processes import WORKERS
from tests.ovn.central import ENVIRONMENT, run

PROGRAM = (sys.executable, manage.__file__)
DATABASES = ("control", "cell1", "cell2")
SETS = {"cut off": "both_ways", "drop answers": "answers"}
"""With only the answers dropped, a write commits and its worker never hears of it."""

# Packets are dropped as they arrive. A drop on the way out would be reported to the sender.
_RULES = f"""
table ip chaos {{
    counter both_ways {{ }}
    counter answers {{ }}
    set both_ways {{ type mark . inet_service; }}
    set answers {{ type mark . inet_service; }}
    chain leaving {{
        type filter hook output priority 0;
        {"; ".join(f"meta skgid {group} ct mark set {group}" for group in manage.GROUPS.values())}
    }}
    chain arriving {{
        type filter hook input priority 0;
        ct mark . tcp dport @both_ways counter name both_ways drop
        ct mark . tcp sport @both_ways counter name both_ways drop
        ct mark . tcp sport @answers counter name answers drop
    }}
}}"""


def is_possible():
    return bool(shutil.which("nft", path=ENVIRONMENT["PATH"]))


class Partitions(Target):
    weights = {("cut off", "worker"): 6, ("drop answers", "worker"): 4}
    opening = tuple(weights)
    most_at_once = 2

    def __init__(self, cloud):
        self._ports = {name: urlsplit(cloud.database_url(name)).port for name in DATABASES}
        run("nft", _RULES)

    def strike(self, action, part, pick, out):
        links = {f"{worker} to {name}": (worker, name) for worker in WORKERS for name in DATABASES}
        free = [link for link in links if link not in out]
        link = free[int(pick * len(free))]
        worker, database = links[link]
        element = f"element ip chaos {SETS[action]} {{ {manage.GROUPS[worker]} . {self._ports[database]} }}"
        run("nft", f"add {element}")
        return Outage(link, lambda: not run("nft", f"delete {element}"), lambda: self.dropped(action) > 0)

    def dropped(self, action):
        listed = json.loads(run("nft", "--json", f"list counter ip chaos {SETS[action]}"))
        return listed["nftables"][-1]["counter"]["packets"]

    def effects(self):
        return {f"packets dropped by `{action}`": self.dropped(action) for action in SETS}
