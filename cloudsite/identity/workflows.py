from django.db.models import Count
from django.db.models.functions import Now

from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.core.options import Option
from cloudsite.identity.models import FailedLogins, Token

TOKENS_KEPT = Option(
    "tokens_per_user", 10000, "Unexpired tokens that are kept for one user; older ones go. -1 is no limit."
)
_BATCH = 5000


class Purge(Reconciler):
    """Delete expired tokens, forgotten login failures, and the oldest tokens of a user who has too many."""

    kind = "identity.purge"
    work_class = WorkClass.BULK
    _more = False

    def reconcile(self) -> None:
        for stale in (
            Token.objects.filter(expires_at__lt=Now()),
            FailedLogins.objects.filter(forgotten_at__lt=Now()),
        ):
            deleted, _ = stale.filter(pk__in=stale.values("pk")[:_BATCH]).delete()
            self._more |= deleted == _BATCH
        if (kept := TOKENS_KEPT.value) >= 0:
            self._trim_tokens(kept)

    def _trim_tokens(self, kept: int) -> None:
        counted = Token.objects.values("user").annotate(held=Count("pk"))
        for user in counted.filter(held__gt=kept).values_list("user", flat=True):
            newest_first = Token.objects.filter(user=user).order_by("-issued_at").values("pk")
            deleted, _ = Token.objects.filter(pk__in=newest_first[kept : kept + _BATCH]).delete()
            self._more |= deleted == _BATCH

    def interval(self) -> float:
        return 1.0 if self._more else 600.0
