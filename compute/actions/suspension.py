"""Suspend a server to its host's disk, and resume it. It keeps its claim meanwhile."""

from cloudsite.core.policy import Caller
from compute.actions.lifecycle import changing
from compute.policies import guests as policies
from compute.workflows.power import Resume, Suspend
from compute.workflows.server import begin


def suspend(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.SUSPEND) as server:
        begin(caller, server, Suspend)


def resume(caller: Caller, server_id: str) -> None:
    with changing(caller, server_id, policies.RESUME) as server:
        begin(caller, server, Resume)
