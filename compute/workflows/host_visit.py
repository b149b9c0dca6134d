"""The base of a reconciler's visit to one host. The host's name is the subject."""

from cloudsite.core.operations import actions as operations
from cloudsite.core.operations.workflow import Workflow

VISIT_SECONDS = 600.0


class HostWorkflow(Workflow):
    """It is tried once. After a failure or its deadline, the reconciler's next round starts another."""

    max_attempts = 1

    @classmethod
    def time_limit(cls) -> float:
        return VISIT_SECONDS

    @classmethod
    def start_on(cls, cell: str, host: str) -> None:
        operations.start(cls, host, database=cell, key=f"{cls.kind} {host}"[:255], lane=host)
