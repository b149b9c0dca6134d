from uuid import uuid4

from cloudsite.console.dialogs import Dialog, EditDialog, dialog, number, text
from cloudsite.console.queries import matching
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.db.ordering import SortKey
from compute.actions import flavors as actions
from compute.models import Flavor
from compute.policies import flavors as policies
from compute.queries import flavors

plain_page("flavors", None)


@panel("flavors", None, every=10)
def table(visit: Visit) -> Context:
    every = flavors.search(visit.caller, flavors.FlavorSearch(is_public=None, sort=SortKey("memory_mb")))
    found = [flavor for flavor in every if matching.fits(visit.get("q"), flavor.name, flavor.flavorid)]
    return {"page": visit.paginate(found), "with_specs": visit.caller.may(policies.LIST_SPECS)}


@dialog("create-flavor", policies.CREATE, "Create flavor")
class Create(Dialog):
    about = "Every project can use it. Its size cannot be changed afterwards."
    name = text("Name")
    vcpus = number("vCPU", least=1, initial=2)
    memory_mb = number("Memory in MiB", least=1, initial=4096)
    root_gb = number("Disk in GB", least=1, initial=40)
    description = text("Description", required=False)

    def perform(self) -> str:
        given = self.cleaned_data | {"description": self.cleaned_data["description"] or None}
        return f"Created {actions.create(self.caller, Flavor(flavorid=str(uuid4()), **given)).name}."


@dialog("edit-flavor", policies.UPDATE, "Edit")
class Edit(EditDialog):
    find = flavors.find
    about = "For another size, create another flavor."
    description = text("Description", required=False, longest=65535)

    def perform(self) -> str:
        flavor = actions.describe(self.caller, self.id, self.cleaned_data["description"] or None)
        return f"Saved {flavor.name}."


@dialog("delete-flavor", policies.DELETE, "Delete", danger=True)
class Delete(Dialog):
    find = flavors.find
    title = "Delete flavor {}?"
    about = "Servers that have it keep their size."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.called}."
