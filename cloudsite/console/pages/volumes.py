"""Volumes: their list, one volume, and those of a server."""

from contextlib import suppress

from cloudsite.console.dialogs import (
    MOST_CHOICES,
    Dialog,
    Done,
    EditDialog,
    Item,
    choice,
    dialog,
    number,
    switch,
    text,
)
from cloudsite.console.pages.server_changes import OnServer
from cloudsite.console.queries import lists, names, server_search, storage
from cloudsite.console.screens import Context, Visit, page, panel
from cloudsite.console.wording import called, counted
from cloudsite.core.errors import Forbidden
from cloudsite.core.policy import Caller
from cloudsite.volumes import policies
from cloudsite.volumes.actions import volumes as actions
from cloudsite.volumes.actions.orders import Order
from cloudsite.volumes.models import Volume
from cloudsite.volumes.queries import lookups, pools
from cloudsite.volumes.states import Status
from cloudsite.volumes.store.attachments import Use
from compute import states
from compute.actions import attaching
from compute.policies import servers as server_policies
from compute.queries import server_lists, servers

NO_STORAGE = "This cloud has no storage that takes volumes. An operator must add some, or bring it back."
_GOES_WITH = "Delete the volume when the server is deleted"


@page("volumes", "volumes", policies.LIST)
def every_volume(visit: Visit) -> Context:
    return {"statuses": [(each.value, each.value.replace("_", " ").capitalize()) for each in Status]}


@panel("volumes", policies.LIST)
def table(visit: Visit) -> Context:
    caller = visit.caller
    shown = visit.paginate(storage.volumes(caller, visit.get("q"), visit.get("status")))
    owners = (
        names.of_owners(caller, (each.project_id for each in shown))
        if caller.may(policies.ALL_PROJECTS)
        else None
    )
    return {"page": shown, "servers": names.of_servers(caller, map(_server_of, shown)), "projects": owners}


@page("volumes/<id>", "volume", policies.SHOW)
def one_volume(visit: Visit) -> Context:
    return {"title": called(lookups.get_volume(visit.caller, visit.id))}


@panel("volume", policies.SHOW)
def details(visit: Visit) -> Context:
    caller = visit.caller
    volume, failure = lookups.get_volume(caller, visit.id), None
    with suppress(Forbidden):
        failure = storage.last_failure(caller, volume)
    return {
        "volume": volume,
        "failure": failure,
        "servers": names.of_servers(caller, [_server_of(volume)]),
        "projects": names.of_owners(caller, [volume.project_id]),
        "sees_backend": caller.may(policies.SHOW_HOST, project_id=volume.project_id),
        "busy": "" if volume.status in (Status.AVAILABLE, Status.IN_USE) else f"It is {volume.status}.",
    }


@panel("server-volumes", server_policies.VOLUMES, every=5)
def of_server(visit: Visit) -> Context:
    place = servers.locate(visit.caller, visit.id, server_policies.VOLUMES)
    found = list(storage.of_servers(visit.caller, [str(place.uuid)]))
    return {"volumes": found, "shown": found or (not place.queued_for_delete and pools.zones())}


def _server_of(volume: Volume) -> object:
    return volume.attachment.server_id if hasattr(volume, "attachment") else None


@dialog("create-volume", policies.CREATE, "Create volume")
class Create(Dialog):
    name = text("Name")
    size = number("Size in GiB", least=1, initial=10)
    image = choice("Contents", "A server can boot from a volume that holds an image.", required=False)
    volume_type = choice("Type", required=False)
    description = text("Description", required=False)

    def prepare(self) -> None:
        caller = self.caller
        self.about = f"In project {caller.project_name}."
        self.blocked = "" if any(pools.zones().values()) else NO_STORAGE
        images = lists.bootable_images
        self.offer_optional(
            "image",
            "Empty",
            lambda: [(str(i.pk), f"The image {called(i)}") for i in images(caller, MOST_CHOICES)],
        )
        self.offer_optional(
            "volume_type", "The default", lambda: [(str(t.pk), t.name) for t in storage.types(caller)]
        )

    def perform(self) -> Done:
        given = {name: value or None for name, value in self.cleaned_data.items()}
        volume = actions.create(self.caller, Order(image_id=given.pop("image", None), **given))  # type: ignore[arg-type]
        return Done(f"Asked for {volume.name}.", f"/volumes/{volume.pk}")


class OnVolume(Dialog):
    find = lookups.get_volume
    subject: Volume


@dialog("clone-volume", policies.CREATE, "Clone")
class Clone(OnVolume):
    title = "Clone {}"
    name = text("Name of the copy")

    def prepare(self) -> None:
        self.about = (
            f"The copy has {self.subject.size} GiB, and belongs to project {self.caller.project_name}."
        )
        self.initial = {"name": f"{self.called}-copy"}

    def perform(self) -> Done:
        volume = actions.create(self.caller, Order(source_volume_id=self.id, name=self.cleaned_data["name"]))
        return Done(f"Asked for {volume.name}.", f"/volumes/{volume.pk}")


@dialog("edit-volume", policies.UPDATE, "Edit")
class Edit(OnVolume, EditDialog):
    name = text("Name", required=False)
    description = text("Description", required=False)

    def perform(self) -> str:
        return f"Saved {called(actions.update(self.caller, self.id, self.changes))}."


@dialog("extend-volume", policies.EXTEND, "Extend")
class Extend(OnVolume):
    title = "Extend {}"
    size = number("New size in GiB", least=1)

    def prepare(self) -> None:
        self.about = (
            f"It has {self.subject.size} GiB, and can never shrink. "
            "Grow its file system in the guest afterwards."
        )
        self.initial = {"size": self.subject.size + 1}

    def clean_size(self) -> int:
        if (size := int(self.cleaned_data["size"])) <= self.subject.size:
            self.add_error("size", f"It must be over {self.subject.size}.")
        return size

    def perform(self) -> str:
        actions.extend(self.caller, self.id, self.cleaned_data["size"], even_in_use=True)
        return f"Extending {self.called}."


@dialog("upload-volume", policies.UPLOAD, "Save as an image")
class Upload(OnVolume):
    title = "Save {} as an image"
    name = text("Name of the image")

    def prepare(self) -> None:
        self.about = f"It is private to project {self.caller.project_name}."
        if self.subject.status == Status.IN_USE:
            self.blocked = "A server is using it. Detach it, or clone it and save the clone."

    def perform(self) -> str:
        name = self.cleaned_data["name"]
        actions.upload(self.caller, self.id, name, "raw", visibility="private", protected=False)
        return f"Asked for the image. Follow {name} under Images."


@dialog("delete-volume", policies.DELETE, "Delete", danger=True)
class Delete(OnVolume):
    title = "Delete volume {}?"

    def prepare(self) -> None:
        taken = storage.snapshots(self.caller, volume=self.subject)
        self.items = [Item(called(each), "snapshot", key=each.pk) for each in taken]
        also = f", and {counted(len(self.items), 'snapshot')} of it" if self.items else ""
        self.warning = f"This destroys its {self.subject.size} GiB of data{also}."
        self.blocked = "It is attached. Detach it first." if hasattr(self.subject, "attachment") else ""

    def perform(self) -> Done:
        actions.delete(self.caller, self.id, cascade=bool(self.items))
        return Done(f"Deleting {self.called}.", "/volumes")


def _attach(caller: Caller, server_id: str, volume_id: str, *, goes_with_it: bool) -> None:
    attaching.attach(caller, server_id, volume_id, Use(delete_on_termination=goes_with_it))


@dialog("attach-volume", server_policies.ATTACH_VOLUME, "Attach")
class Attach(OnVolume):
    title = "Attach {} to a server"
    server = choice("Server")
    goes_with_it = switch(_GOES_WITH)

    def prepare(self) -> None:
        self.blocked = "" if self.subject.status == Status.AVAILABLE else f"It is {self.subject.status}."
        search = server_lists.Search(
            MOST_CHOICES, server_search.sees_all(self.caller), self.subject.project_id
        )
        found = server_lists.brief(self.caller, search).rows
        choices = sorted(
            ((str(each.uuid), f"{each.name} · {str(each.uuid)[:8]}") for each in found), key=lambda c: c[1]
        )
        self.offer("server", choices, if_none="Its project has no server. Launch one first.")

    def perform(self) -> str:
        _attach(
            self.caller, self.cleaned_data["server"], self.id, goes_with_it=self.cleaned_data["goes_with_it"]
        )
        return f"Attaching {self.called}."


@dialog("add-volume", server_policies.ATTACH_VOLUME, "Attach volume")
class Add(OnServer):
    transition = states.ATTACH_VOLUME
    title = "Attach a volume to {}"
    submit = "Attach"
    volume = choice("Volume")
    goes_with_it = switch(_GOES_WITH)

    def prepare(self) -> None:
        super().prepare()
        free = storage.free_volumes(self.caller, self.subject.project_id)[:MOST_CHOICES]
        choices = ((str(each.pk), f"{called(each)} · {each.size} GiB") for each in free)
        self.offer("volume", choices, if_none="No volume is available. Create one under Volumes first.")

    def perform(self) -> str:
        _attach(
            self.caller, self.id, self.cleaned_data["volume"], goes_with_it=self.cleaned_data["goes_with_it"]
        )
        return f"Attaching the volume to {self.called}."


@dialog("detach-volume", server_policies.DETACH_VOLUME, "Detach", danger=True)
class Detach(OnVolume):
    warning = "Unmount it in the guest first, or what the guest has yet to write to it is lost."

    def prepare(self) -> None:
        if not (server := _server_of(self.subject)):
            self.blocked = "It is attached to no server."
            return
        self.names |= names.of_servers(self.caller, [server])
        self.title = f"Detach {self.called} from {self.names.get(str(server), str(server)[:8])}?"
        self.items = [Item(self.called, self.subject.attachment.device or "", key=self.subject.attachment.pk)]
        self.blocked = "The server boots from it." if self.subject.attachment.is_root else ""

    def perform(self) -> str:
        attaching.detach(self.caller, str(_server_of(self.subject)), self.id)
        return f"Detaching {self.called}."


@dialog("keep-volume", server_policies.UPDATE_VOLUME, "When its server is deleted")
class Keep(OnVolume, EditDialog):
    title = "When the server of {} is deleted"
    goes_with_it = switch(_GOES_WITH, "One that has snapshots then is kept all the same.")

    def prepare(self) -> None:
        if not _server_of(self.subject):
            self.blocked = "It is attached to no server."
            return
        self.items = [Item(self.called, self.subject.attachment.device or "", key=self.subject.attachment.pk)]
        self.initial = {"goes_with_it": self.subject.attachment.delete_on_termination}

    def perform(self) -> str:
        goes = self.cleaned_data["goes_with_it"]
        attaching.set_delete_on_termination(self.caller, str(_server_of(self.subject)), self.id, goes)
        return f"{self.called} will {'go with' if goes else 'outlast'} its server."
