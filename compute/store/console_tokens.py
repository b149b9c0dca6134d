"""Issue and forget the tokens in consoles' URLs."""

import hashlib
import secrets
from uuid import UUID

from django.db.models.functions import Now

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.operations.models import after
from cloudsite.core.options import Option
from compute.models import ConsoleKind, ConsoleToken

LIFETIME = Option(
    "console_token_seconds", 3600.0, "How long a console's URL works. Its open consoles then close too."
)
KEPT_PER_SERVER = 100


def digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def issue(server: UUID, kind: ConsoleKind, user_id: str, scope_id: str | None, roles: frozenset[str]) -> str:
    """The new token. It ends the server's oldest, if that has too many."""
    token = secrets.token_hex(32)
    with transaction(CONTROL):
        newest_first = ConsoleToken.objects.filter(mapping=server).order_by("-expires_at")
        ConsoleToken.objects.filter(pk__in=newest_first.values("pk")[KEPT_PER_SERVER - 1 :]).delete()
        ConsoleToken.objects.create(
            digest=digest(token),
            mapping_id=server,
            kind=kind,
            user_id=user_id,
            scope_id=scope_id,
            roles=sorted(roles),
            expires_at=after(LIFETIME.value),
        )
    return token


def purge(most: int) -> int:
    expired = ConsoleToken.objects.filter(expires_at__lt=Now())
    return ConsoleToken.objects.filter(pk__in=expired.values("pk")[:most]).delete()[0]
