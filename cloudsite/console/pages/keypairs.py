import re

from cloudsite.console.dialogs import Dialog, Done, dialog, lines, text
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.errors import InvalidField
from compute.actions import keypairs as actions
from compute.policies import keypairs as policies
from compute.queries import keypairs

_NAME = re.compile(r"[a-zA-Z0-9@._ -]+")

plain_page("keypairs", policies.LIST)


@panel("keypairs", policies.LIST, every=10)
def table(visit: Visit) -> Context:
    return {"page": visit.paginate(keypairs.page(visit.caller))}


@dialog("add-keypair", policies.CREATE, "Add keypair")
class Add(Dialog):
    name = text("Name")
    public_key = lines(
        "Public key", "As in ~/.ssh/id_ed25519.pub. Leave it empty to have a pair made.", longest=16384
    )

    def perform(self) -> Done:
        name, public_key = self.cleaned_data["name"], self.cleaned_data["public_key"]
        if not _NAME.fullmatch(name):
            raise InvalidField("name", "Use letters, digits, spaces and @ . _ - only.")
        if public_key:
            actions.import_key(self.caller, name, public_key)
            return Done(f"Added {name}.")
        _, self.secret = actions.generate(self.caller, name)
        self.secret_file = f"{name}.pem"
        return Done(
            f"Made {name}. Copy its private key now: it is not stored, and is shown only once.", stay=True
        )


@dialog("delete-keypair", policies.DELETE, "Delete", danger=True)
class Delete(Dialog):
    find = keypairs.find
    title = "Delete keypair {}?"
    about = "Servers that were launched with it still accept it."

    def perform(self) -> str:
        actions.delete(self.caller, self.id)
        return f"Deleted {self.id}."
