"""The actions that change a server's power."""

from functools import partial

from cloudsite.core.policy import Caller
from compute import states
from compute.actions.lifecycle import changing, ready_for, simple_action
from compute.policies import servers as policies
from compute.store import stale_guests
from compute.workflows.power import HardReboot, Pause, Resume, SoftReboot, Start, Stop, Suspend, Unpause
from compute.workflows.server import begin


def start(caller: Caller, server_id: str) -> None:
    stale_guests.require_no_other_guest(ready_for(caller, server_id, policies.START, states.START))
    with changing(caller, server_id, policies.START) as server:
        begin(caller, server, Start)


def stop(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.STOP) as server:
        begin(caller, server, Stop)


def reboot(caller: Caller, server_id: str, *, hard: bool = False) -> None:
    if hard:
        stale_guests.require_no_other_guest(ready_for(caller, server_id, policies.REBOOT, states.HARD_REBOOT))
    else:
        found = ready_for(caller, server_id, policies.REBOOT, states.SOFT_REBOOT)
        stale_guests.require_sole_writer(found, found.host)
    with changing(caller, server_id, policies.REBOOT) as server:
        begin(caller, server, HardReboot if hard else SoftReboot)


pause = partial(simple_action, Pause)
unpause = partial(simple_action, Unpause)
suspend = partial(simple_action, Suspend)
resume = partial(simple_action, Resume)
