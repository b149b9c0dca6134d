"""Every change starts in a dialog: GET shows what will happen, and POST does it."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from cloudsite.console.screens import Screen, Visit, declare
from cloudsite.core.errors import CloudError, InvalidField
from cloudsite.core.policy import Caller, Policy


class Item(NamedTuple):
    """One of the things that a dialog acts on."""

    name: str
    note: str = ""
    trouble: bool = False


@dataclass(frozen=True)
class Done:
    message: str
    go_to: str = ""
    stay: bool = False
    """The dialog stays open, because it now shows something to read."""


class Dialog(forms.Form):
    """A subclass declares fields as any form does. A refusal from its action is shown beside them."""

    title = ""
    about = ""
    submit = ""
    """The button's words, if they are not the label's."""
    blocked = ""
    """Why it cannot be done now."""
    items: Sequence[Item] = ()
    secret = ""
    """Shown once, after it is done."""
    find: ClassVar[Callable[..., Any] | None] = None
    """The query that gives the `subject`, from the caller and the id. Its name fills in `{}` in the title."""

    def __init__(self, visit: Visit) -> None:
        sent: Any = (visit.request.POST, visit.request.FILES) if visit.request.method == "POST" else ()
        super().__init__(*sent)
        self.visit = visit
        self.caller = visit.caller
        self.id = visit.id
        if find := type(self).find:
            self.subject = find(self.caller, self.id)
            self.called = getattr(self.subject, "name", None) or self.id
            self.title = self.title.format(self.called)

    def prepare(self) -> None:
        """Set the choices and the first values, and whatever else depends on the subject."""

    def perform(self) -> str | Done:
        """Call the action with `self.cleaned_data`, and say what happened."""
        raise TypeError(f"{type(self).__name__} must define perform().")

    def offer(self, field: str, choices: Iterable[tuple[str, str]]) -> None:
        self.fields[field].choices = list(choices)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class DialogScreen(Screen):
    form: type[Dialog]
    label: str
    danger: bool
    instant: bool

    methods = ("GET", "HEAD", "POST")  # type: ignore[assignment]

    def answer(self, visit: Visit) -> HttpResponse:
        form = self.form(visit)
        form.prepare()
        if not form.is_bound:
            return self._show(visit, form)
        if form.is_valid() and form.blocked:
            return self._show(visit, form, 409)
        if form.errors:
            return self._show(visit, form, 400)
        try:
            outcome = form.perform()
        except CloudError as error:
            if isinstance(error, InvalidField) and error.field in form.fields:
                form.add_error(error.field, error.reason)
            else:
                form.add_error(None, error.message)
            return self._show(visit, form, error.status)
        done = outcome if isinstance(outcome, Done) else Done(outcome)
        if done.stay:
            return self._show(visit, form, result=done.message)
        event = {"done": {"message": done.message, "goTo": done.go_to}}
        return HttpResponse(status=204, headers={"HX-Trigger": json.dumps(event)})

    def refuse(self, request: HttpRequest, caller: Caller | None, error: CloudError) -> HttpResponse:
        if request.method != "POST" or self.instant:
            values = {"screen": self, "error": error}
            return render(request, "console/parts/dialog.html", values, status=error.status)
        # The form could not be built again, so the one that is open stays, with what was typed in it.
        response = super().refuse(request, caller, error)
        response["HX-Retarget"] = "#dialog-problem"
        return response

    def _show(self, visit: Visit, form: Dialog, status: int = 200, result: str = "") -> HttpResponse:
        # A template would read `form.items` and the like as fields, so they are passed by themselves.
        names = ("title", "about", "submit", "blocked", "items", "secret")
        values = {"screen": self, "form": form, "result": result}
        return visit.render("parts/dialog", values | {name: getattr(form, name) for name in names}, status)


class EditDialog(Dialog):
    """Its fields start with the subject's values."""

    title = "Edit {}"
    submit = "Save"

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        return getattr(self.subject, field_name, None)


D = TypeVar("D", bound=type[Dialog])


def dialog(
    name: str, policy: Policy | None, label: str, *, danger: bool = False, instant: bool = False
) -> Callable[[D], D]:
    """Serve it at /do/`name`. The button of an `instant` one acts at once, with no question."""

    def register(form: D) -> D:
        declare(DialogScreen(f"do/{name}", policy, form, label, danger, instant))
        return form

    return register


def text(label: str, help: str = "", *, required: bool = True, longest: int = 255) -> forms.CharField:
    plain = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
    widget = forms.TextInput(plain)
    return forms.CharField(label=label, help_text=help, required=required, max_length=longest, widget=widget)


def lines(label: str, help: str = "", *, longest: int) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help, required=False, max_length=longest, widget=widget)


def number(
    label: str, help: str = "", *, least: int = 0, most: int = 2**31 - 1, initial: int | None = None
) -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help, min_value=least, max_value=most, initial=initial)


def choice(label: str, help: str = "", *, required: bool = True) -> forms.ChoiceField:
    """Its choices come from `Dialog.offer`."""
    return forms.ChoiceField(label=label, help_text=help, required=required)


def switch(label: str, help: str = "", *, initial: bool = False) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help, required=False, initial=initial)


def password(label: str, help: str = "", *, required: bool = True) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, help_text=help, required=required, strip=False, max_length=1024, widget=widget
    )
