"""What `local stop`, `start`, `freeze` and `thaw` do to a simulated host."""

from argparse import ArgumentParser
from typing import Any

from baremetal.states import Power
from baremetal.store import simulated_bmcs
from cloudsite.core.errors import BadRequest, Conflict, NotFound
from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.local.host_outages import NO_SUCH_HOST
from cloudsite.local.supervisor import OUTAGE_ACTIONS
from compute.host_states import HostState
from compute.models import Host
from compute.queries import hosts
from compute.store import simulated_faults as faults
from compute.store.drivers import is_real


class Command(CloudCommand):
    help = "Cut or restore a simulated host's power or network. `local` runs this by itself."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=OUTAGE_ACTIONS)
        parser.add_argument("name")

    def handle(self, *args: Any, action: str, name: str, **options: Any) -> str:
        try:
            mapping = hosts.mapping_named(name if name.isprintable() else "")
        except NotFound as error:
            raise CommandError(error.message, returncode=NO_SUCH_HOST) from None
        host = hosts.load(mapping)
        if is_real(host):
            raise BadRequest(f"{name} is a real host, and `local` can {action} only a simulated one.")
        match action:
            case "stop":
                _switch(host, Power.OFF)
            case "start":
                faults.thaw(host)
                _switch(host, Power.ON)
            case "freeze" if faults.is_off(host):
                raise Conflict(f"{name} is off. Start it first.")
            case "freeze":
                faults.freeze(host)
            case "thaw":
                faults.thaw(host)
        host.refresh_from_db()
        state = "frozen" if action == "freeze" else "off" if faults.is_off(host) else "running"
        if host.state is HostState.FENCED and action in ("start", "thaw"):
            return f"{name} is {state}. It has been fenced, and takes no servers. Next: host restore {name}"
        return f"{name} is {state}."


def _switch(host: Host, power: Power) -> None:
    if not simulated_bmcs.press_button(str(host.uuid), power):
        faults.switch_power(host.name, on=power is Power.ON)
