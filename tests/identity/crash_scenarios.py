from uuid import uuid4

from cloudsite.core.operations.models import after
from cloudsite.identity.models import FailedLogins, Token
from cloudsite.identity.workflows import Purge
from tests.kit.crashes import scenario
from tests.kit.operations import start_round


@scenario("identity.purge")
def purge_what_has_expired(member, person):
    """Meanwhile a forgotten count of wrong passwords begins again."""
    stale = person(uuid4().hex, "member", "demo")
    Token.objects.filter(user=stale.user_id).update(expires_at=after(-1))
    FailedLogins.objects.all().delete()
    for key, seconds in (("forgotten", -1), ("guessing again", -1), ("recent", 300)):
        FailedLogins.objects.create(key=key, count=1, forgotten_at=after(seconds))
    start_round(Purge)
    yield lambda: FailedLogins.objects.update_or_create(
        key="guessing again", defaults={"count": 1, "forgotten_at": after(300)}
    )
    assert [token.user_id for token in Token.objects.all()] == [member.user_id]
    assert {failed.key for failed in FailedLogins.objects.all()} == {"guessing again", "recent"}
