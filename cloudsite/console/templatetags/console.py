"""The parts of the design system that take more than markup."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.template import Context
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from cloudsite.console import refusals, screens, wording
from cloudsite.console.dialogs import DialogScreen
from cloudsite.core.policy import Caller
from cloudsite.core.values import looks_like_uuid
from compute import states
from compute.queries.server_rows import ServerRow
from placement.service import Stock

register = template.Library()

UNKNOWN = mark_safe('<span class="unknown">unknown</span>')
NOT_ALLOWED = "Your role does not allow this."
_TONES = {
    "good": "active available up ready done completed confirmed drained enabled moved "
    "in-use restarted attached",
    "busy": "build reboot hard_reboot rebuild migrating resize revert_resize running preparing allocating "
    "verifying inspecting cleaning adopting deploying deleting saving cancelling moving creating "
    "attaching detaching extending reverting downloading uploading reserved confirming fencing restarting",
    "warn": "disabled maintenance overdue retrying incomplete warning verify_resize rescue behind stays held",
    "bad": "down error failed blocked error_deleting fenced unreachable lost",
    "unsure": "unknown",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


@register.filter
def may_open(caller: Caller, route: str) -> bool:
    """Whether the policy of a screen, such as `do/create-flavor`, lets the caller in."""
    return screens.declared[route].admits(caller)


@register.simple_tag(takes_context=True)
def panel(context: Context, name: str, id: object = "") -> str:
    """Where the panel will load. Someone who may not see it gets nothing."""
    screen = screens.declared[f"panels/{name}"]
    assert isinstance(screen, screens.Panel)
    if not screen.admits(context["caller"]):
        return ""
    return format_html(
        '<div class="live" id="{}" hx-get="{}" hx-trigger="load, refresh from:body{}" hx-swap="morph" '
        'hx-sync="this:queue last"{}><div class="panel loading">Loading…</div></div>',
        f"panel-{name}",
        _address(screen, id),
        f", wake from:body, every {screen.seconds}s" if screen.seconds else "",
        mark_safe(" data-polls") if screen.seconds else "",
    )


@register.simple_tag(takes_context=True)
def action(
    context: Context,
    name: str,
    id: object = "",
    *,
    why: str = "",
    look: str = "",
    label: str = "",
    on: str = "",
) -> str:
    """A dialog's button. `why` disables it, and `on` names its subject for a screen reader."""
    screen = screens.declared[f"do/{name}"]
    assert isinstance(screen, DialogScreen)
    why = why if screen.admits(context["caller"]) else NOT_ALLOWED
    label = label or screen.label
    attributes = {
        "class": f"{look} danger" if screen.danger else look,
        "data-post" if screen.instant else "data-dialog": _address(screen, id),
        "aria-label": on and f"{label} {on}",
        # Not `disabled`, which would hide the reason from the keyboard and from a finger.
        "aria-disabled": why and "true",
        "title": why,
    }
    written = format_html_join("", ' {}="{}"', (each for each in attributes.items() if each[1]))
    return format_html('<button type="button"{}>{}</button>', written, label)


@register.simple_tag(takes_context=True)
def if_allowed(context: Context, name: str, id: object = "", **options: str) -> str:
    """`action`, or nothing for someone whose role rules it out."""
    return action(context, name, id, **options) if may_open(context["caller"], f"do/{name}") else ""


@register.simple_tag
def status(word: str, label: str = "") -> str:
    plain = str(word).lower()
    tone = _TONE_OF.get(plain.rpartition(" ")[2], "idle")
    return format_html(
        '<span class="status {}">{}</span>', tone, label or plain.replace("_", " ").capitalize()
    )


@register.simple_tag
def bar(used: int, total: int, look: str = "") -> str:
    """It turns amber, then red, as it fills, unless it has a `look`. Its figures stand beside it as text."""
    share = min(100 * used / total, 100) if total > 0 else 100 * (used > 0 and total == 0)
    look = look or ("bad" if share >= 95 else "warn" if share >= 80 else "")
    return format_html(
        '<svg class="bar {}" aria-hidden="true"><rect width="100%" height="100%"/>'
        '<rect width="{}%" height="100%"/></svg>',
        look,
        round(max(share, 1) if share else 0, 1),
    )


@register.simple_tag
def server_status(server: ServerRow) -> str:
    """The API's status hides most tasks, so a server that is being stopped would still read as active."""
    if server.task and server.task not in states.STATUS_DURING and server.state != states.State.BUILDING:
        return status("running", as_words(server.task))
    return status(server.status)


@register.simple_tag
def gauge(stocks: Mapping[str, Stock], name: str) -> str:
    """One resource of a provider, for a table's cell."""
    if (stock := stocks.get(name)) is None:
        return ""
    used, capacity = wording.amount(stock.used, name), wording.amount(stock.capacity, name)
    return format_html("{}<small>{} of {}</small>", bar(stock.used, stock.capacity), used, capacity)


@register.simple_tag(takes_context=True)
def here(context: Context, parameter: str = "", value: object = "", **others: object) -> str:
    """The page's address with some parameters changed. An empty one is dropped."""
    values = context["query"].dict() | {"id": "", parameter: value} | others
    return "?" + urlencode({name: each for name, each in values.items() if name and each})


@register.simple_tag(takes_context=True)
def sortable(context: Context, label: str, key: str, look: str = "") -> str:
    order = {key: "ascending", f"-{key}": "descending"}.get(context["sort"], "none")
    address = here(context, "sort", f"-{key}" if order == "ascending" else key, page="")
    return format_html('<th class="{}" aria-sort="{}"><a href="{}">{}</a></th>', look, order, address, label)


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return UNKNOWN
    exact = f"{moment:%Y-%m-%d %H:%M:%S}"
    return format_html('<time datetime="{0}Z" title="{0} UTC">{1}</time>', exact, wording.ago(moment))


@register.filter
def number(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"


@register.filter
def at_least(count: int, partial: object) -> str:
    """A count that lacks a down cell's share, if `partial`. "At least 0" would read as none."""
    if not partial:
        return number(count)
    return format_html("<span>at least</span>{}", number(count)) if count else UNKNOWN


@register.filter
def resource(name: str) -> str:
    return wording.RESOURCES.get(name, name)


@register.filter
def named(id: str | None, names: Mapping[str, str]) -> str:
    """What was deleted has no name left, so the start of its id stands in."""
    return names.get(str(id)) or (short(id) if id else "")


@register.filter
def short(id: object) -> str:
    """The start of a UUID, which search takes. Anything else stays whole."""
    return str(id)[:8] if looks_like_uuid(str(id)) else str(id)


@register.filter
def as_words(name: str) -> str:
    """An action's or a task's name, as words."""
    return re.sub("(?<=[a-z])(?=[A-Z])|[_-]", " ", name).capitalize()


@register.filter
def breakable(name: str) -> str:
    """A long identifier, which may wrap after an underscore in place of mid-word."""
    return format_html_join(mark_safe("_<wbr>"), "{}", ((word,) for word in name.split("_")))


@register.filter
def in_order(by_class: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """vCPUs, memory and disk, then the other resources by name."""
    rank = {name: number for number, name in enumerate(wording.RESOURCES)}
    return sorted(by_class.items(), key=lambda each: (rank.get(each[0], len(rank)), each[0]))


@register.filter
def amounts(held: Mapping[str, int]) -> str:
    return ", ".join(f"{resource(name)} {wording.amount(count, name)}" for name, count in in_order(held))


@register.filter
def under(parent: object, child: object) -> str:
    """The id of something that is named within another."""
    return f"{parent}/{child}"


@register.filter
def pairs(values: Mapping[str, str]) -> list[tuple[str, str]]:
    """For a user's own keys. In a template, one called "items" would hide the method."""
    return sorted(values.items())


register.filter(refusals.in_words)
register.filter(refusals.reworded)
register.filter(wording.called)
register.filter(wording.amount)
register.filter(wording.counted)
register.filter(wording.size)


def _address(screen: screens.Screen, id: object) -> str:
    return f"/{screen.route}?{urlencode({'id': id})}" if id else f"/{screen.route}"
