"""The list of images, and the dialogs that upload, edit and delete one."""

from contextlib import suppress

from django import forms

from cloudsite.console.dialogs import (
    Dialog,
    EditDialog,
    as_lines,
    changed_pairs,
    choice,
    dialog,
    lines,
    switch,
    text,
)
from cloudsite.console.queries import lists, names
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.errors import CloudError, Forbidden, NotFound
from cloudsite.images import actions, policies, queries
from cloudsite.images.formats import DISK_FORMATS
from cloudsite.images.models import Visibility
from compute.queries import servers

plain_page("images", policies.LIST)


@panel("images", policies.LIST, every=5)
def table(visit: Visit) -> Context:
    caller = visit.caller
    shown = visit.paginate(lists.images_by_name(caller, visit.get("q")))
    return {
        "page": shown,
        "rows": [(image, caller.may(policies.UPDATE, **policies.target(image))) for image in shown],
        "projects": names.of_owners(caller, (image.owner for image in shown)),
    }


class _Described(Dialog):
    name = text("Name")
    visibility = choice("Visibility", "Only an admin can make an image public.")

    def prepare(self) -> None:
        self.offer("visibility", Visibility.choices)


@dialog("upload-image", policies.CREATE, "Upload image")
class Upload(_Described):
    submit = "Upload"
    disk_format = choice("Format")
    file = forms.FileField(label="File", help_text="For a large one, the openstack client is quicker.")

    def prepare(self) -> None:
        super().prepare()
        self.about = f"In project {self.caller.project_name}."
        self.initial = {"visibility": Visibility.PRIVATE}
        self.offer("disk_format", ((name, name) for name in DISK_FORMATS))

    def perform(self) -> str:
        given = dict(self.cleaned_data)
        file = given.pop("file")
        image = actions.create(
            self.caller, actions.Attributes(self.caller.project, container_format="bare", **given)
        )
        try:
            actions.upload(self.caller, str(image.id), file.chunks())
        except CloudError:
            actions.delete(self.caller, str(image.id))  # Or each new try would leave an empty one behind.
            raise
        return f"Uploaded {image.name}."


@dialog("edit-image", policies.UPDATE, "Edit")
class Edit(_Described, EditDialog):
    find = queries.get
    protected = switch("Protected", "A protected image cannot be deleted.")

    properties = lines("Properties", "One key=value to a line, such as os_admin_user=debian.", longest=2**20)

    def prepare(self) -> None:
        super().prepare()
        self.initial = {"properties": as_lines(self.subject.properties)}

    def perform(self) -> str:
        changes, pairs = self.changes, {}
        if changes.pop("properties", None) is not None and "properties" in self.data:
            pairs = changed_pairs("properties", self.subject.properties, self.cleaned_data["properties"])

        def edit(held: actions.Attributes) -> None:
            merged = held.properties | pairs
            vars(held).update(
                changes, properties={key: value for key, value in merged.items() if value is not None}
            )

        image = actions.update(self.caller, self.id, edit)
        return f"Saved {image.name}."


@dialog("delete-image", policies.DELETE, "Delete", danger=True)
class Delete(Dialog):
    find = queries.get
    title = "Delete image {}?"
    warning = (
        "Its data is destroyed. Servers that were made from it run on, "
        "but cannot be rebuilt or evacuated from it."
    )

    def prepare(self) -> None:
        if origin := self.subject.properties.get("instance_uuid"):
            with suppress(NotFound, Forbidden):
                server = servers.get(self.caller, origin)
                if str(server.shelf_image_id) == str(self.subject.pk):
                    self.blocked = (
                        f"It is the only disk of {server.name}, which is shelved. Unshelve or delete that."
                    )

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
