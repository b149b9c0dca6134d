"""Which actions a server's page offers, and where."""

from dataclasses import dataclass
from typing import NamedTuple

from cloudsite.console import screens
from cloudsite.console.dialogs import DialogScreen
from cloudsite.console.pages import server_changes
from cloudsite.console.pages.server_actions import ACTIONS, obstacle
from cloudsite.core.policy import Caller
from compute.queries.server_rows import ServerRow
from compute.states import State, Transition

NEXT_STEPS: dict[str, tuple[str, ...]] = {
    State.ERROR: ("reset-servers", "delete-servers"),
    State.STOPPED: ("start-servers",),
    State.PAUSED: ("unpause-servers",),
    State.SUSPENDED: ("resume-servers",),
    State.RESCUED: ("unrescue-servers",),
    State.RESIZED: ("confirm-servers", "revert-servers"),
    State.SHELVED: ("unshelve-servers", "offload-servers"),
    State.SHELVED_OFFLOADED: ("unshelve-servers",),
    State.SOFT_DELETED: ("restore-servers", "destroy-servers"),
}
"""The ways out of each state, which stand beside the heading."""
USUAL = ("stop-servers", "reboot-servers")
MENU = {
    "Power": ("reset-servers", "pause-servers", "suspend-servers", "shelve-servers"),
    "Disk and size": (
        "resize-server",
        "snapshot-server",
        "back-up-server",
        "rescue-server",
        "rebuild-server",
    ),
    "Record": ("edit-server", "tag-server", "describe-server", "lock-server", "delete-servers"),
    "Operate": ("migrate-servers", "move-server", "evacuate-server", "replug-servers", "reset-state"),
}


class Button(NamedTuple):
    dialog: str
    why_not: str


@dataclass(frozen=True)
class Menu:
    buttons: list[Button]
    first_leads: bool
    groups: list[tuple[str, list[Button]]]


def menu_for(caller: Caller, server: ServerRow) -> Menu:
    """The menu leaves out what the caller's role rules out."""

    def button(name: str) -> Button:
        if name == "lock-server" and server.locked_by:
            name = "unlock-servers"
        return Button(name, obstacle(caller, server, _transition(name)))

    first = NEXT_STEPS.get(server.state, USUAL)
    groups = {
        heading: [
            button(name)
            for name in names
            if name not in first and screens.declared[f"do/{name}"].admits(caller)
        ]
        for heading, names in MENU.items()
    }
    buttons = list(map(button, first))
    return Menu(
        buttons,
        server.state in NEXT_STEPS and not buttons[0].why_not,
        [each for each in groups.items() if each[1]],
    )


def _transition(name: str) -> Transition:
    if action := ACTIONS.get(name.removesuffix("-servers")):
        return action.transition
    screen = screens.declared[f"do/{name}"]
    assert isinstance(screen, DialogScreen) and issubclass(screen.form, server_changes.OnServer)
    return screen.form.transition
