"""The snapshots of volumes."""

from cloudsite.console.dialogs import Dialog, Done, EditDialog, dialog, text
from cloudsite.console.pages.volumes import OnVolume
from cloudsite.console.queries import storage
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import called
from cloudsite.volumes import policies
from cloudsite.volumes.actions import snapshots as actions
from cloudsite.volumes.actions import volumes
from cloudsite.volumes.actions.orders import Order
from cloudsite.volumes.queries import lookups
from cloudsite.volumes.states import Status

plain_page("snapshots", policies.LIST_SNAPSHOTS)


@panel("snapshots", policies.LIST_SNAPSHOTS)
def table(visit: Visit) -> Context:
    """With an id, those of that volume."""
    volume = lookups.get_volume(visit.caller, visit.id) if visit.id else None
    return {"page": visit.paginate(storage.snapshots(visit.caller, visit.get("q"), volume))}


@dialog("snapshot-volume", policies.CREATE_SNAPSHOT, "Take a snapshot")
class Create(OnVolume):
    title = "Take a snapshot of {}"
    name = text("Name")

    def prepare(self) -> None:
        self.initial = {"name": f"{self.called}-snapshot"}
        if self.subject.status == Status.IN_USE:
            self.about = (
                "It is in use, so the snapshot lacks what the guest has yet to write, as after a power cut."
            )

    def perform(self) -> str:
        return f"Asked for {actions.create(self.caller, self.id, self.cleaned_data, force=True).name}."


class _OnSnapshot(Dialog):
    find = lookups.get_snapshot


@dialog("edit-snapshot", policies.UPDATE_SNAPSHOT, "Edit")
class Edit(_OnSnapshot, EditDialog):
    name = text("Name", required=False)
    description = text("Description", required=False)

    def perform(self) -> str:
        return f"Saved {called(actions.update(self.caller, self.id, self.changes))}."


@dialog("copy-snapshot", policies.CREATE, "New volume")
class Copy(_OnSnapshot):
    title = "Make a volume from {}"
    submit = "Create volume"
    name = text("Name")

    def prepare(self) -> None:
        self.about = f"It has {self.subject.size} GiB, and belongs to project {self.caller.project_name}."

    def perform(self) -> Done:
        volume = volumes.create(self.caller, Order(snapshot_id=self.id, name=self.cleaned_data["name"]))
        return Done(f"Asked for {volume.name}.", f"/volumes/{volume.pk}")


@dialog("revert-volume", policies.REVERT, "Revert", danger=True)
class Revert(_OnSnapshot):
    def prepare(self) -> None:
        volume = self.subject.volume
        self.names[str(volume.pk)] = called(volume)
        self.title = f"Revert {called(volume)} to {self.called}?"
        self.warning = (
            f"All that was written to it since {self.subject.created_at:%Y-%m-%d %H:%M} UTC is destroyed."
        )
        if storage.snapshots(self.caller, volume=volume)[0] != self.subject:
            self.blocked = (
                "Only a volume's latest snapshot can be reverted to. Make a new volume from this one."
            )
        elif volume.status != Status.AVAILABLE:
            self.blocked = f"The volume is {volume.status}. It must be detached and available."

    def perform(self) -> str:
        volumes.revert(self.caller, str(self.subject.volume_id), self.subject.pk)
        return f"Reverting {called(self.subject.volume)}."


@dialog("delete-snapshot", policies.DELETE_SNAPSHOT, "Delete", danger=True)
class Delete(_OnSnapshot):
    title = "Delete snapshot {}?"
    about = "Volumes that were made from it keep their data."
    warning = "Its data is destroyed. An image that stands for it can then not be booted."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleting {self.called}."
