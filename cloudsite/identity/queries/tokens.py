from dataclasses import dataclass, field

from cloudsite.core.errors import NotFound
from cloudsite.core.policy import Caller
from cloudsite.identity import policies
from cloudsite.identity.models import Role, Token
from cloudsite.identity.queries import callers
from cloudsite.identity.store import roles


@dataclass(frozen=True)
class LiveToken:
    secret: str = field(repr=False)
    record: Token
    roles: list[Role]


def validate(caller: Caller, secret: str) -> LiveToken:
    token = existing(secret)
    caller.require(policies.VALIDATE_TOKEN, user_id=token.record.user_id)
    return token


def existing(secret: str) -> LiveToken:
    token = find(secret)
    if token is None:
        raise NotFound("The token is unknown, expired or revoked.")
    return token


def find(secret: str) -> LiveToken | None:
    holder = callers.holder_of(secret)
    records = Token.objects.select_related("user", "project", "credential")
    record = records.filter(pk=callers.digest(secret)).first() if holder else None
    return LiveToken(secret, record, roles.named(holder.roles)) if holder and record else None
