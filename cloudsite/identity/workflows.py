from django.db.models.functions import Now

from cloudsite.core.operations.workflow import Reconciler, WorkClass
from cloudsite.identity.models import FailedLogins, Token

_BATCH = 5000


class Purge(Reconciler):
    """Delete expired tokens and forgotten login failures. They stopped counting when they expired."""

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

    def interval(self) -> float:
        return 1.0 if self._more else 600.0
