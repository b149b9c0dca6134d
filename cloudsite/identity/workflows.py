"""Identity's background work."""

from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.core.options import Option
from cloudsite.identity.store import tokens

TOKENS_KEPT = Option(
    "tokens_per_user", 10000, "Unexpired tokens that are kept for one user; older ones go. -1 is no limit."
)


class Purge(Reconciler):
    """Delete expired tokens, forgotten login failures, and the oldest tokens of a user who has too many."""

    kind = "identity.purge"
    work_class = WorkClass.BULK
    _more = False

    def reconcile(self) -> None:
        self._more |= tokens.purge(TOKENS_KEPT.value)

    def interval(self) -> float:
        return 1.0 if self._more else 600.0
