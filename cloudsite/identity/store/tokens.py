"""Tokens. Revoking one deletes its row."""

from django.db import IntegrityError
from django.db.models import Count
from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.errors import Unauthorized
from cloudsite.identity.models import FailedLogins, Token, User

_BATCH = 5000


class Refused(Unauthorized):
    """A failed login. It never says which part was wrong."""

    def __init__(self) -> None:
        super().__init__("The request you have made requires authentication.")


def hold_login(user: User, parent: Token | None) -> None:
    """Inside a transaction: keep a login valid until it commits, or refuse if it no longer is.

    Without this, a login could slip past the password change that should have revoked it.
    """
    current = User.objects.select_for_update(no_key=True).filter(pk=user.pk, enabled=True)
    if current.values_list("password_hash", flat=True).first() != user.password_hash:
        raise Refused
    if parent and not Token.objects.filter(pk=parent.pk).exists():
        raise Refused


def insert(token: Token, parent: Token | None) -> None:
    """`parent` is the token that it was exchanged for, if any."""
    try:
        with transaction(CONTROL):
            hold_login(token.user, parent)
            token.save(force_insert=True)
    except IntegrityError:  # The project or the credential was deleted meanwhile.
        raise Refused from None


def revoke(token: Token) -> None:
    token.delete()


def revoke_login(digest: str) -> None:
    Token.objects.filter(chain_id__in=Token.objects.filter(pk=digest).values("chain_id")).delete()


def purge(kept: int) -> bool:
    """Delete a batch of what has expired, and of each user's tokens past `kept`. True if more may be left."""
    deleted = [
        stale.filter(pk__in=stale.values("pk")[:_BATCH]).delete()[0]
        for stale in (
            Token.objects.filter(expires_at__lt=Now()),
            FailedLogins.objects.filter(forgotten_at__lt=Now()),
        )
    ]
    if kept >= 0:
        counted = Token.objects.values("user").annotate(held=Count("pk"))
        for user in counted.filter(held__gt=kept).values_list("user", flat=True):
            newest_first = Token.objects.filter(user=user).order_by("-issued_at").values("pk")
            deleted.append(Token.objects.filter(pk__in=newest_first[kept : kept + _BATCH]).delete()[0])
    return _BATCH in deleted
