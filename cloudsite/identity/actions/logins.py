"""The ways to prove who one is. Each gives a `Proof`, which `tokens.issue` exchanges for a token."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from cloudsite.identity.models import DOMAIN_ID, ApplicationCredential, Token, User
from cloudsite.identity.queries import tokens
from cloudsite.identity.store import throttle
from cloudsite.identity.store.rows import Row, called
from cloudsite.identity.store.tokens import Refused, hold_login


@dataclass(frozen=True)
class Named:
    """Something given by its id, or else by its name."""

    id: str | None = None
    name: str = ""
    domain: str = DOMAIN_ID
    """The domain's id or name."""

    def among(self, rows: QuerySet[Row]) -> Row | None:
        if self.id:
            return rows.filter(pk=self.id).first()
        return rows.filter(called(self.name)).first() if self.domain.lower() == DOMAIN_ID else None

    def __str__(self) -> str:
        return self.id or self.name.lower()


@dataclass(frozen=True)
class Proof:
    user: User
    methods: list[str]
    credential: ApplicationCredential | None = None
    parent: Token | None = None


def by_password(who: Named, password: str, *, address: str) -> Proof:
    user = who.among(User.objects.filter(enabled=True))
    right = throttle.guess(
        user.id if user else str(who), address, password, user.password_hash if user else ""
    )
    if not (user and right):
        raise Refused
    return Proof(user, ["password"])


def by_credential(which: Named, secret: str, *, owner: Named | None = None, address: str) -> Proof:
    """A credential that is given by name needs its `owner`."""
    usable = ApplicationCredential.objects.select_related("user").filter(user__enabled=True)
    if not which.id:
        usable = usable.filter(user=owner.among(User.objects.all()) if owner else None)
    credential = which.among(usable.exclude(expires_at__lte=timezone.now()))
    account, stored = (credential.id, credential.secret_hash) if credential else (f"{owner} {which}", "")
    if not throttle.guess(account, address, secret, stored) or not credential:
        raise Refused
    return Proof(credential.user, ["application_credential"], credential)


def by_token(secret: str) -> Proof:
    """The new token expires with this one, so no chain of them outlives the login."""
    token = tokens.find(secret)
    if token is None:
        raise Refused
    parent = token.record
    return Proof(parent.user, sorted({"token", *parent.methods}), parent.credential, parent)


def hold(proof: Proof) -> None:
    """See `store.tokens.hold_login`."""
    hold_login(proof.user, proof.parent)
