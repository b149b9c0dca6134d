"""Take a host out of service with its servers moved away, and put it back."""

from django.utils import timezone

from cloudsite.core.db import transaction
from cloudsite.core.errors import Conflict
from cloudsite.core.operations import actions as operations
from cloudsite.core.policy import Caller
from compute.actions import hosts as host_actions
from compute.models import Drain, DrainStatus, Host
from compute.policies import hosts as host_policies
from compute.policies import migrations as policies
from compute.queries import drains, hosts
from compute.workflows.drain import DrainHost


def drain(caller: Caller, name: str, reason: str | None = None) -> drains.Progress:
    """Disable the host, and begin to empty it. If that is under way already, this joins it."""
    caller.require(policies.DRAIN)
    found = hosts.named(name)
    with transaction(found.cell):
        host = Host.objects.select_for_update().get(pk=found.pk)
        begun = Drain.objects.filter(host=name, status__in=drains.UNFINISHED).first()
        if begun and begun.status == DrainStatus.CANCELLING:
            raise Conflict(
                f"The last drain of host {name} is still being cancelled. Try again when it has been."
            )
        if begun is None:
            if host.is_down:
                raise Conflict(
                    f"Host {name} is down, so nothing can be migrated from it. Evacuate its servers."
                )
            begun = Drain.objects.create(host=name, user_id=caller.user_id, project_id=caller.project_id)
            operations.start(DrainHost, name, database=host.cell, data={"drain": begun.pk})
        Host.objects.filter(pk=host.pk).update(
            disabled=True,
            disabled_reason=reason or host.disabled_reason or "Drained.",
            updated_at=timezone.now(),
        )
    host_actions.publish_status(host.cell, str(host.uuid))
    return drains.progress_of(begun)


def cancel(caller: Caller, name: str) -> None:
    """Abort the drain's migrations. The host stays disabled."""
    caller.require(policies.DRAIN)
    if not _cancel(hosts.mapping_named(name).cell, name):
        raise Conflict(f"Host {name} is not being drained.")


def restore(caller: Caller, name: str) -> None:
    """Cancel any drain, and let the host take servers again. Those that left do not come back."""
    caller.require(policies.DRAIN)
    caller.require(host_policies.UPDATE_SERVICE)
    mapping = hosts.mapping_named(name)
    _cancel(mapping.cell, name)
    host_actions.set_status(caller, mapping, disabled=False)


def _cancel(cell: str, name: str) -> bool:
    with transaction(cell):
        unfinished = Drain.objects.filter(host=name, status__in=drains.UNFINISHED)
        if not unfinished.update(status=DrainStatus.CANCELLING):
            return False
        operations.request_cancel(cell, kind=DrainHost.kind, subject=name)
        return True
