"""A project's quotas, of the three services together."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from cloudsite.console.dialogs import EditDialog, dialog, number
from cloudsite.console.screens import Context, Visit, panel
from cloudsite.console.wording import QUOTAS, amount
from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Forbidden, InvalidField
from cloudsite.core.policy import Caller
from cloudsite.core.quotas.engine import Standing
from cloudsite.identity.queries import projects
from cloudsite.network.actions import quotas as network_actions
from cloudsite.network.queries import quotas as network_quotas
from cloudsite.volumes import policies as volume_policies
from cloudsite.volumes.actions import quotas as volume_actions
from cloudsite.volumes.queries import quotas as volume_quotas
from compute.actions import quotas as compute_actions
from compute.policies import quotas as policies
from compute.queries import quotas as compute_quotas

_NETWORK = ("floatingip", "network", "router", "security_group", "security_group_rule", "subnet", "port")
_UPDATES: dict[tuple[str, ...], Callable[[Caller, str, Mapping[str, int]], object]] = {
    ("instances", "cores", "ram"): compute_actions.update,
    ("volumes", "snapshots", "gigabytes"): partial(volume_actions.update, force=False),
    _NETWORK: network_actions.update,
}
_RARE = ("snapshots", *_NETWORK[1:])
_UNITS = {"ram": " in MiB", "gigabytes": " in GiB"}


def standings(caller: Caller, project_id: str) -> dict[str, Standing]:
    """Those of `QUOTAS` that the caller may see."""
    found = compute_quotas.details(caller, project_id)
    with suppress(Forbidden):
        found |= volume_quotas.standings(caller, project_id, volume_policies.SHOW_QUOTAS)
    with suppress(Forbidden):
        limits = network_quotas.limits(caller, project_id)
        found |= {name: Standing(limits[name], network_quotas.used(project_id, name)) for name in _NETWORK}
    return {name: found[name] for name in QUOTAS if name in found}


@panel("quota", policies.DETAIL, every=5)
def quota(visit: Visit) -> Context:
    """A limit that few ever meet is shown once half of it is used."""
    found = standings(visit.caller, visit.id).items()
    shown = (each for each in found if each[0] not in _RARE or 0 <= each[1].limit <= 2 * each[1].in_use)
    return {"quotas": [(name, QUOTAS[name], standing) for name, standing in shown]}


@dialog("edit-quota", policies.UPDATE, "Edit quota")
class EditQuota(EditDialog):
    find = projects.get
    title = "The quota of {}"
    about = "-1 means no limit."
    rare = _RARE

    def prepare(self) -> None:
        self.held = standings(self.caller, self.id)
        self.initial = {name: each.limit for name, each in self.held.items()}
        for name in self.held:
            is_sent = not self.is_bound or name in self.data
            self.fields[name] = number(QUOTAS[name] + _UNITS.get(name, ""), least=-1, required=is_sent)

    def perform(self) -> str:
        changes = {name: limit for name, limit in self.changes.items() if limit is not None}
        for name, limit in changes.items():
            if 0 <= limit < self.held[name].in_use:
                raise InvalidField(name, f"The project uses {amount(self.held[name].in_use, name)} already.")
        with transaction(CONTROL):
            for names, update in _UPDATES.items():
                if own := {name: changes[name] for name in names if name in changes}:
                    update(self.caller, self.id, own)
        return f"Saved the quota of {self.called}."
