"""The ends of "Can this reach that?", from what was typed."""

from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import product

from cloudsite.console.queries import networking, server_search
from cloudsite.core.db import DatabaseUnavailable
from cloudsite.core.errors import BadRequest, Forbidden, NotFound
from cloudsite.core.policy import Caller
from cloudsite.network import ranges
from cloudsite.network.models import Address
from cloudsite.network.queries.reachability import End, Step, Verdict, trace, verdict_of
from cloudsite.network.queries.rules import Traffic
from compute.queries import console_access, hosts, server_lists, servers
from compute.queries.server_rows import ServerRow

INTERNET = "internet"
ALLOWED = "The network allows it, but"
_MOST_ADDRESSES = 4
"""Of each end, that are tried."""


@dataclass(frozen=True)
class Answer:
    source: End
    target: End
    steps: list[Step]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.steps)


@dataclass(frozen=True)
class _Party:
    """What one typed end stands for."""

    fixed: list[End]
    floating: list[End] = field(default_factory=list)
    absence: Step | None = None
    """Why nothing may be there to send or to answer."""


def ask(caller: Caller, source: str, target: str, traffic: Traffic) -> Answer:
    """A server may have several addresses. This is the best that any two of them do."""
    sender, receiver = _party(caller, source, sends=True), _party(caller, target, sends=False)
    answers = []
    for a, b in product(sender.fixed, [*receiver.fixed, *receiver.floating]):
        if ranges.version_of(a.ip) == ranges.version_of(b.ip):
            answers.append(Answer(a, b, trace(caller, a, b, traffic)))
            if answers[-1].verdict is Verdict.YES:
                break
    if not answers:
        raise BadRequest("One end has only IPv4 and the other only IPv6, so neither can reach the other.")
    best = min(answers, key=lambda each: (list(Verdict).index(each.verdict), _distance(each)))
    if best.verdict is not Verdict.NO:
        best.steps.extend(filter(None, (sender.absence, receiver.absence)))
    return best


def _distance(answer: Answer) -> int:
    """Of two that fail, the one that a rule would mend says more, and then the one that got further."""
    return 0 if answer.verdict is not Verdict.NO else -len(answer.steps) - 100 * bool(answer.steps[-1].group)


def _party(caller: Caller, typed: str, *, sends: bool) -> _Party:
    if typed.lower().removeprefix("the ") == INTERNET:
        return _Party([End("the internet", ip) for ip in ranges.ANYWHERE.values()])
    try:
        ip = str(ip_address(typed.partition("%")[0]))
    except ValueError:
        server = _server(caller, typed)
        if not (held := list(networking.addresses(caller, servers=[server.uuid])[:_MOST_ADDRESSES])):
            raise BadRequest(f"{server.name} has no address. Add an interface on its page.") from None
        return _holder(caller, held, held, networking.floating_to(held)[:_MOST_ADDRESSES])
    if behind := list(networking.behind(caller, ip)):
        return _holder(caller, behind, behind if sends else [], [ip])
    found = networking.addresses(caller, ip=ip)
    held = list(found.filter(port__project_id=caller.project_id)[:2]) or list(found[:2])
    if len(held) > 1:
        raise BadRequest(f"{ip} is in use on several networks. Give its server's name or id.")
    return _holder(caller, held, held, []) if held else _Party([End(ip, ip)])


def _holder(caller: Caller, held: list[Address], fixed: list[Address], floating: list[str]) -> _Party:
    """Whatever has the port of the addresses `held`, to be reached at `fixed` and `floating`."""
    port, name, is_filtered = held[0].port, held[0].ip, True
    absence: Step | None = Step(Verdict.UNSURE, f"{ALLOWED} no server is known to have {name}.")
    if port and port.position is not None:
        with suppress(NotFound, Forbidden, DatabaseUnavailable):
            server = servers.get(caller, port.device_id)
            host = hosts.named(server.host) if server.host else None
            name, absence = server.name, None
            is_filtered = host is None or host.enforces_security_groups is not False
            if server.status == "PAUSED" or not console_access.is_running(server):
                absence = Step(Verdict.NO, f"{ALLOWED} {name} is not running.")
            elif host and host.is_down:
                absence = Step(Verdict.UNSURE, f"{ALLOWED} the host of {name} is down.")
    return _Party(
        [End(name, each.ip, each, is_filtered) for each in fixed],
        [End(name, ip, None, is_filtered) for ip in floating],
        absence,
    )


def _server(caller: Caller, typed: str) -> ServerRow:
    wanted = server_search.matching(typed, server_search.identified(caller, typed))
    for condition in (server_search.named(typed), wanted):
        search = server_lists.Search(10, server_search.sees_all(caller), conditions=[condition])
        found = server_lists.detailed(caller, search).rows
        found = [each for each in found if each.project_id == caller.project_id] or found
        if len(found) == 1:
            return found[0]
        if found:
            choices = ", ".join(f"{each.name} ({str(each.uuid)[:8]})" for each in found[:5])
            raise BadRequest(f"“{typed}” could be {choices}. Give the whole name, or the id.")
    raise BadRequest(f"No server is called “{typed}”. Give a server, an address, or “{INTERNET}”.")
