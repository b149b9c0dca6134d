"""Every change starts in a dialog: GET shows what will happen, and POST does it.

A form carries a digest of what its dialog showed. If that is no longer what it would show, nothing is done
and it asks again.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from cloudsite.console import refusals
from cloudsite.console.screens import Screen, Visit, declare
from cloudsite.console.wording import called
from cloudsite.core.errors import CloudError, Forbidden, InvalidField
from cloudsite.core.policy import Caller, Policy
from compute.api.parameters import METADATA_KEY

MOST_CHOICES = 500
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")
CHANGED = "This has changed since you opened it, so nothing was done. Read it again."


class Item(NamedTuple):
    """One of the things that a dialog acts on."""

    name: str
    note: str = ""
    trouble: bool = False
    key: object = None
    """Tells it from another of the same name. A change in its `note` alone does not ask again."""


@dataclass(frozen=True)
class Done:
    message: str
    go_to: str = ""
    stay: bool = False
    """The dialog stays open, because it now shows something to read."""
    embed: bool = False
    """`go_to` opens within the page."""


class Dialog(forms.Form):
    """A subclass declares fields as any form does. A refusal from its action is shown beside them."""

    title = ""
    about = ""
    warning = ""
    """What power it cuts, what data it destroys or whom it locks out."""
    submit = ""
    """The button's words, if they are not the label's."""
    blocked = ""
    """Why it cannot be done now."""
    items: Sequence[Item] = ()
    secret = ""
    """Shown once, after it is done, to copy or to save as `secret_file`."""
    secret_file = "secret.txt"
    rare: Sequence[str] = ()
    """The fields that are folded away."""
    find: ClassVar[Callable[..., Any] | None] = None
    """The query that gives the `subject`, from the caller and the id. Its name fills in `{}` in the title."""

    def __init__(self, visit: Visit) -> None:
        sent: Any = (visit.request.POST.copy(), visit.request.FILES) if visit.request.method == "POST" else ()
        super().__init__(*sent)
        self.visit = visit
        self.caller = visit.caller
        self.id = visit.id
        self.names: dict[str, str] = {}
        """By id, for a refusal that gives ids."""
        if find := type(self).find:
            self.subject = find(self.caller, self.id)
            self.called = self.names[self.id] = self.call(self.subject) or self.id
            self.title = self.title.format(self.called)

    call: Callable[[Any], str] = staticmethod(called)

    def prepare(self) -> None:
        """Set the choices and the first values, and whatever else depends on the subject."""

    def caution(self) -> str:
        """A `warning` that depends on `self.cleaned_data`. The form must then be sent a second time."""
        return ""

    def perform(self) -> str | Done:
        """Call the action with `self.cleaned_data`, and say what happened."""
        raise TypeError(f"{type(self).__name__} must define perform().")

    def offer(self, field: str, choices: Iterable[tuple[str, str]], *, if_none: str = "") -> None:
        """`if_none` blocks the dialog when there is nothing to choose."""
        offered = self.fields[field].choices = list(choices)  # type: ignore[attr-defined]
        if offered:  # Or Django would choose the one with an empty value, wherever it stands.
            self.fields[field].initial = offered[0][0]
        self.names = dict(offered) | self.names
        self.blocked = self.blocked or ("" if offered else if_none)

    def offer_named(self, field: str, things: Iterable[Any], *, none: str = "", if_none: str = "") -> None:
        """Offer rows by their names. `none` is the words for choosing none of them."""
        choices = [(str(each.pk), called(each)) for each in things]
        self.offer(field, [*choices, ("", none)] if none else choices, if_none=if_none)

    def offer_optional(self, field: str, none: str, choices: Callable[[], Iterable[tuple[str, str]]]) -> None:
        """The first choice is `none`. The field is left out if there is no other that the caller may see."""
        found = []
        with suppress(Forbidden):
            found = list(choices())
        if found or self.data.get(field):
            self.offer(field, [("", none), *found])
        else:
            del self.fields[field]

    def basis(self) -> list[object]:
        """What must be as it was shown, for the action to go ahead."""
        items = [(each.name, each.trouble, each.key) for each in self.items]
        return [
            getattr(getattr(self, "subject", None), "pk", None),
            self.title,
            self.about,
            self.warning,
            items,
        ]

    def values(self) -> dict[str, str]:
        """Those that it shows of its subject, by field."""
        return {}

    def catch_up(self, shown: Mapping[str, str]) -> str:
        """Take in the `values` that differ from those that were `shown`, and say which."""
        said = []
        for name, now in self.values().items():
            if (was := shown.get(name, now)) != now:
                field = self.fields[name]
                with suppress(forms.ValidationError):
                    if not field.has_changed(field.to_python(was), self[name].data):
                        self.data[name] = now  # type: ignore[index]
                said.append(f"{field.label} is now {_spoken(field, now)}.")
        return " ".join(said)


class EditDialog(Dialog):
    """Its fields start with the subject's values, or those in `initial`. Save only its `changes`."""

    title = "Edit {}"
    submit = "Save"

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        value = self.initial.get(field_name, getattr(self.subject, field_name, None))
        return str(value) if isinstance(value, UUID) else value

    def values(self) -> dict[str, str]:
        first = {name: self.get_initial_for_field(field, name) for name, field in self.fields.items()}
        return {name: "" if value is None else str(value) for name, value in first.items()}

    @property
    def changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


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
        state: dict[str, Any] = {
            "digest": _digest([visit.caller.project_id, form.basis()]),
            "values": form.values(),
        }
        if not form.is_bound:
            return self._show(visit, form, state)
        shown = _shown(visit)
        if shown is not None:
            news = form.catch_up(shown["values"])
            if news or shown["digest"] != state["digest"]:
                return self._show(visit, form, state, 409, changed=f"{CHANGED} {news}")
        if form.is_valid() and form.blocked:
            return self._show(visit, form, state, 409)
        if form.errors:
            return self._show(visit, form, state, 400)
        try:
            if shown is not None and (caution := form.caution()):
                state["caution"] = _digest(caution)
                if shown.get("caution") != state["caution"]:
                    return self._show(visit, form, state, caution=caution)
            outcome = form.perform()
        except CloudError as error:
            state.pop("caution", None)
            if isinstance(error, InvalidField) and error.field in form.fields:
                form.add_error(error.field, error.reason)
            else:
                form.add_error(None, refusals.of_a_change(error, form.names))
            return self._show(visit, form, state, error.status)
        done = outcome if isinstance(outcome, Done) else Done(outcome)
        if done.stay:
            return self._show(visit, form, state, result=done.message)
        event = {"done": {"message": done.message, "goTo": done.go_to, "embed": done.embed}}
        return HttpResponse(status=204, headers={"HX-Trigger": json.dumps(event)})

    def refuse(self, request: HttpRequest, caller: Caller | None, error: CloudError) -> HttpResponse:
        if request.method != "POST" or (self.instant and "shown" not in request.POST):
            values = {"screen": self, "error": error}
            return render(request, "console/parts/dialog.html", values, status=error.status)
        # The form could not be built again, so the one that is open stays, with what was typed in it.
        response = super().refuse(request, caller, error)
        response["HX-Retarget"] = "#dialog-problem"
        return response

    def _show(
        self, visit: Visit, form: Dialog, state: Mapping[str, Any], status: int = 200, **notices: str
    ) -> HttpResponse:
        # A template would read `form.items` and the like as fields, so they are passed by themselves.
        names = ("title", "about", "warning", "submit", "blocked", "items", "secret", "secret_file")
        fields = [] if form.blocked else form.visible_fields()
        values = {name: getattr(form, name) for name in names} | {
            "screen": self,
            "form": form,
            "shown": json.dumps(state),
            "usual": [each for each in fields if each.name not in form.rare],
            "rare": [each for each in fields if each.name in form.rare],
            "rare_errors": any(name in form.rare for name in form.errors),
        }
        return visit.render("parts/dialog", values | notices, status)


def _shown(visit: Visit) -> dict[str, Any] | None:
    """What the open dialog says that it showed. None for a program that sends only the fields."""
    if "shown" not in visit.request.POST:
        return None
    with suppress(ValueError, RecursionError):
        match json.loads(visit.request.POST["shown"]):
            case {"digest": str(), "values": dict(values)} as shown:
                return {**shown, "values": {name: str(value) for name, value in values.items()}}
    return {"digest": "", "values": {}}


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, default=str).encode()).hexdigest()[:32]


def _spoken(field: forms.Field, value: str) -> str:
    if isinstance(field, forms.BooleanField):
        return "on" if field.to_python(value) else "off"
    words = dict(getattr(field, "choices", ())).get(value, value)
    return f"“{words}”" if words else "empty"


D = TypeVar("D", bound=type[Dialog])


def dialog(
    name: str, policy: Policy | None, label: str, *, danger: bool = False, instant: bool = False
) -> Callable[[D], D]:
    """Serve it at /do/`name`. The button of an `instant` one acts at once, with no question."""

    def register(form: D) -> D:
        declare(DialogScreen(f"do/{name}", policy, form, label, danger, instant))
        return form

    return register


class _Line(forms.CharField):
    def validate(self, value: str) -> None:
        super().validate(value)
        if _CONTROL.search(value):
            raise forms.ValidationError("It has a tab or another control character. Type it afresh.")

    def has_changed(self, initial: Any, data: Any) -> bool:
        """A browser takes the line breaks out of what it is given."""
        return super().has_changed(re.sub("[\r\n]", "", initial or "").strip(), data)


def text(label: str, help: str = "", *, required: bool = True, longest: int = 255) -> forms.CharField:
    plain = {"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false"}
    widget = forms.TextInput(plain)
    return _Line(label=label, help_text=help, required=required, max_length=longest, widget=widget)


class _Lines(forms.CharField):
    def to_python(self, value: Any) -> str:
        """A browser sends CRLF, which a shell would take for part of each line."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


def lines(label: str, help: str = "", *, longest: int) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, "spellcheck": "false"})
    return _Lines(label=label, help_text=help, required=False, max_length=longest, widget=widget)


def number(
    label: str,
    help: str = "",
    *,
    least: int = 0,
    most: int = 2**31 - 1,
    initial: int | None = None,
    required: bool = True,
) -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help, min_value=least, max_value=most, initial=initial, required=required
    )


def choice(label: str, help: str = "", *, required: bool = True) -> forms.ChoiceField:
    """Its choices come from `Dialog.offer`."""
    gone = {"invalid_choice": "What you chose is no longer on offer. Choose again."}
    return forms.ChoiceField(label=label, help_text=help, required=required, error_messages=gone)


def switch(label: str, help: str = "", *, initial: bool = False) -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help, required=False, initial=initial)


def password(label: str, help: str = "", *, required: bool = True) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(
        label=label, help_text=help, required=required, strip=False, max_length=1024, widget=widget
    )


F = TypeVar("F", bound=forms.Field)


def only_for(name: str, values: Sequence[str], field: F) -> F:
    """Show the field only while the choice `name` has one of these values."""
    field.widget.attrs |= {"data-for": name, "data-values": " ".join(values)}
    return field


def listed(typed: str) -> list[str]:
    """The words of a field that takes several, with commas or spaces between."""
    return typed.replace(",", " ").split()


def as_lines(pairs: Mapping[str, str]) -> str:
    """One that a line cannot hold is left out, and so left alone."""
    return "\n".join(f"{key}={value}" for key, value in sorted(_typable(pairs).items()))


def changed_pairs(field: str, before: Mapping[str, str], typed: str) -> dict[str, str | None]:
    """How the lines differ from `as_lines(before)`. A key that was taken out has None."""
    found: dict[str, str] = {}
    for line in filter(str.strip, typed.split("\n")):
        key, equals, value = map(str.strip, line.partition("="))
        if not (key and equals) or key in found or max(len(key), len(value)) > 255:
            raise InvalidField(
                field, f"“{line[:60]}” must be key=value, with a new key, and each up to 255 characters."
            )
        if key not in before and not re.match(METADATA_KEY, key):
            raise InvalidField(field, f"The key {key} may have only letters, digits, spaces and _ : . -")
        found[key] = value
    removed: dict[str, str | None] = dict.fromkeys(_typable(before).keys() - found.keys())
    return removed | {key: value for key, value in found.items() if before.get(key) != value}


def _typable(pairs: Mapping[str, str]) -> dict[str, str]:
    def fits(text: str) -> bool:
        return text.isprintable() and text == text.strip() and len(text) <= 255

    return {key: value for key, value in pairs.items() if "=" not in key and fits(key) and fits(value)}
