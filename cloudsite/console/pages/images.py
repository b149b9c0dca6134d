"""The list of images, and the dialogs that upload, edit and delete one."""

from django import forms

from cloudsite.console.dialogs import Dialog, EditDialog, choice, dialog, switch, text
from cloudsite.console.queries import lists, names
from cloudsite.console.screens import ROWS, Context, Visit, panel, plain_page
from cloudsite.core.db.ordering import SortKey
from cloudsite.core.db.pages import Paging
from cloudsite.core.errors import CloudError
from cloudsite.images import actions, policies, queries
from cloudsite.images.formats import DISK_FORMATS
from cloudsite.images.models import Visibility

plain_page("images", policies.LIST)


@panel("images", policies.LIST, every=5)
def table(visit: Visit) -> Context:
    caller, by_name = visit.caller, Paging(ROWS, visit.get("after") or None, [SortKey("name")])
    found = lists.images_named(caller, visit.get("q"), by_name)
    return {
        "rows": [(image, caller.may(policies.UPDATE, **policies.target(image))) for image in found.rows],
        "after": found.rows[-1].id if found.has_more else None,
        "projects": names.of_owners(caller, (image.owner for image in found.rows)),
    }


class _Described(Dialog):
    name = text("Name")
    visibility = choice("Visibility", "Only an admin can make an image public.")

    def prepare(self) -> None:
        self.offer("visibility", Visibility.choices)
        self.initial = {"visibility": Visibility.PRIVATE}


@dialog("upload-image", policies.CREATE, "Upload image")
class Upload(_Described):
    submit = "Upload"
    disk_format = choice("Format")
    file = forms.FileField(label="File", help_text="For a large one, the openstack client is quicker.")

    def prepare(self) -> None:
        super().prepare()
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

    def perform(self) -> str:
        image = actions.update(self.caller, self.id, lambda held: vars(held).update(self.cleaned_data))
        return f"Saved {image.name}."


@dialog("delete-image", policies.DELETE, "Delete", danger=True)
class Delete(Dialog):
    find = queries.get
    title = "Delete image {}?"
    about = "Its data is destroyed. Servers that were made from it run on."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
