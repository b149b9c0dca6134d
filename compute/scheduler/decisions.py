"""What the scheduler answers, and the rules that shape its answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cloudsite.core.errors import Conflict
from compute.models import Host
from placement.service import Allocations, DoesNotFit, Explanation, NoSuchProvider, Request


class Outdated(Conflict):
    """A decision broke a rule by the time it was to be claimed."""

    def __init__(self) -> None:
        super().__init__("Other servers were placed meanwhile. Try again.")


LOST_RACE = (Outdated, DoesNotFit, NoSuchProvider)
RACES = 50
"""How often a caller chooses again. It loses a race only to another that was placed."""


@dataclass(frozen=True, slots=True)
class Choice:
    host: Host
    allocations: Allocations

    @property
    def provider(self) -> str:
        return str(self.host.uuid)


class Rule:
    """A condition on hosts that depends on where other servers are, which placement cannot know."""

    is_preference = False
    """It shapes the choice, and is never the reason for a refusal."""
    note = ""
    """A sentence for the refusal, if no host is found."""

    def narrow(self, request: Request, planned: Sequence[Choice]) -> Iterable[Request]:
        """Versions of the request to try, best first. `planned` is for earlier servers of the same boot.

        A hard rule gives one. A soft rule ends with the request as it came.
        """
        return [request]

    def holds(self, choices: Sequence[Choice]) -> bool:
        """Check again, in the transaction that claims. A rule that must survive races takes a lock here."""
        return True


@dataclass(frozen=True, slots=True)
class Decision:
    choices: Sequence[Choice]
    rules: Sequence[Rule] = ()
    explanation: Explanation | None = None
    """Why there are fewer choices than were asked for, if there are."""
    note: str = ""

    @property
    def refusal(self) -> str:
        """Names no host, so any user may read it."""
        summary = self.explanation.summary if self.explanation else ""
        return " ".join(filter(None, ["No valid host was found.", summary, self.note]))

    def without_preferences(self) -> "Decision":
        """For a caller that keeps losing races: `confirm` will no longer insist on the preferences."""
        return replace(self, rules=[rule for rule in self.rules if not rule.is_preference])

    def confirm(self) -> None:
        if self.choices and not all(rule.holds(self.choices) for rule in self.rules):
            raise Outdated
