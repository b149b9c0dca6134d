from functools import partial

from cloudsite.identity.actions import logins, tokens
from cloudsite.identity.models import Token, User
from cloudsite.identity.workflows import Purge
from tests.kit.operations import reconcile
from tests.kit.waiting import race


def test_racing_application_credentials_never_pass_the_users_limit(member, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_APPLICATION_CREDENTIAL_USER_LIMIT", "2")
    path = f"/users/{member.user_id}/application_credentials"
    bodies = ({"application_credential": {"name": name}} for name in "abcd")
    answers = race(*(partial(member.under("/identity/v3").post, path, body) for body in bodies))
    assert sorted(answer.status_code for answer in answers) == [201, 201, 403, 403]


def test_only_a_users_newest_tokens_are_kept(member, stranger, monkeypatch):
    monkeypatch.setenv("CLOUDSITE_TOKENS_PER_USER", "2")
    proof = logins.Proof(User.objects.get(pk=member.user_id), ["password"])
    issued = [tokens.issue(proof).record.pk for _ in range(3)]
    reconcile(Purge)
    assert set(Token.objects.filter(user=member.user_id).values_list("pk", flat=True)) == set(issued[1:])
    assert Token.objects.filter(user=stranger.user_id).exists()
