"""What each person does for themselves: their password, and credentials for their programs."""

from datetime import timedelta

from django.utils import timezone

from cloudsite.console import clouds
from cloudsite.console.dialogs import Dialog, Done, choice, dialog, number, password, text
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.core.errors import InvalidField, Unauthorized
from cloudsite.core.policy import Caller
from cloudsite.identity.actions import credentials as actions
from cloudsite.identity.actions import users
from cloudsite.identity.models import ApplicationCredential
from cloudsite.identity.queries import credentials, projects

plain_page("account", None)


@panel("credentials", None, every=10)
def table(visit: Visit) -> Context:
    shown = visit.paginate(credentials.search(visit.caller, visit.caller.user_id))
    owners = projects.names(each.project_id for each in shown)
    return {"page": shown, "projects": owners, "now": timezone.now()}


@dialog("change-password", None, "Change password")
class ChangePassword(Dialog):
    warning = (
        "You are logged out everywhere, and a clouds.yaml with the old password stops working. "
        "Application credentials go on working."
    )
    original = password("Present password")
    new = password("New password")
    again = password("New password, again")

    def prepare(self) -> None:
        self.fields["original"].widget.attrs["autocomplete"] = "current-password"

    def perform(self) -> Done:
        given, address = self.cleaned_data, self.visit.request.META.get("REMOTE_ADDR", "")
        if given["new"] != given["again"]:
            raise InvalidField("again", "The two differ. Type it again.")
        try:
            users.change_password(
                self.caller.user_id, original=given["original"], new=given["new"], address=address
            )
        except Unauthorized:
            raise InvalidField("original", "That is not your password.") from None
        except InvalidField as refusal:
            raise InvalidField("new", refusal.reason) from None
        return Done("Your password has been changed.", "/login")


@dialog("create-credential", None, "Create credential")
class Create(Dialog):
    title = "Create an application credential"
    submit = "Create"
    name = text("Name")
    role = choice("What it may do", required=False)
    days = number("Days until it expires", "Leave it empty for never.", least=1, most=36500, required=False)

    def prepare(self) -> None:
        caller = self.caller
        self.about = f"A program logs in with it to project {caller.project_name}, without your password."
        self.offer(
            "role",
            [
                ("", "All that you may"),
                *((name, f"What the role {name} may") for name in sorted(caller.roles)),
            ],
        )
        self.blocked = (
            "" if caller.project_id else "It is for a project. Choose one at the top of the page first."
        )

    def perform(self) -> Done:
        given = self.cleaned_data
        credential, secret = actions.create(
            self.caller,
            self.caller.user_id,
            given["name"],
            role_names_or_ids=[given["role"]] if given["role"] else (),
            expires_at=timezone.now() + timedelta(days=given["days"]) if given["days"] else None,
        )
        self.secret, self.secret_file = (
            clouds.for_credential(self.visit.request, credential.id, secret),
            clouds.FILE,
        )
        return Done(f"Created {credential.name}. Its secret is shown only now. {clouds.USE}", stay=True)


@dialog("delete-credential", None, "Delete", danger=True)
class Delete(Dialog):
    title = "Delete credential {}?"
    warning = "Every program that logs in with it is locked out at once."

    @staticmethod
    def find(caller: Caller, id: str) -> ApplicationCredential:
        return credentials.get(caller, caller.user_id, id)

    def perform(self) -> str:
        actions.delete(self.caller, self.caller.user_id, self.id)
        return f"Deleted {self.called}."
