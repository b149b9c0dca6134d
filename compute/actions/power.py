"""Start, stop, pause and reboot a server."""

from cloudsite.core.policy import Caller
from compute.actions.lifecycle import begin, changing
from compute.policies import servers as policies
from compute.workflows.pause import Pause, Unpause
from compute.workflows.power import HardReboot, SoftReboot, Start, Stop


def start(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.START) as server:
        begin(caller, server, Start)


def stop(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.STOP) as server:
        begin(caller, server, Stop)


def pause(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.PAUSE) as server:
        begin(caller, server, Pause)


def unpause(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.UNPAUSE) as server:
        begin(caller, server, Unpause)


def reboot(caller: Caller, server_id: str, *, hard: bool = False) -> None:
    with changing(caller, server_id, policies.REBOOT) as server:
        begin(caller, server, HardReboot if hard else SoftReboot)
