"""Slow the guessing of secrets. The count is in the database, so every process shares it.

It is kept for each account and client address, so that a stranger cannot lock someone else out.
"""

import hashlib
import math
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from cloudsite.core.db import CONTROL, locked
from cloudsite.core.errors import TooManyRequests
from cloudsite.core.options import Option
from cloudsite.identity import passwords
from cloudsite.identity.models import FailedLogins

ATTEMPTS = Option("login_attempts", 10, "Wrong passwords for one account from one address before a pause.")
PAUSE = Option("login_pause_seconds", 300.0, "How long after the last wrong password the count is kept.")


def guess(account: str, address: str, secret: str, stored: str) -> bool:
    """Whether `secret` matches the `stored` hash. Raises after too many wrong ones, right or not."""
    key = hashlib.sha256(f"{address} {account}".encode()).hexdigest()
    now = timezone.now()
    failures = FailedLogins.objects.filter(pk=key, forgotten_at__gt=now).first()
    if failures and failures.count >= ATTEMPTS.value:
        seconds = math.ceil((failures.forgotten_at - now).total_seconds())
        refusal = TooManyRequests(f"Too many failed logins. Try again in {seconds} seconds.")
        refusal.headers["Retry-After"] = str(seconds)
        raise refusal
    if not passwords.matches(secret, stored):
        _count(key)
        return False
    if failures:
        failures.delete()
    return True


def _count(key: str) -> None:
    now = timezone.now()
    until = now + timedelta(seconds=PAUSE.value)
    with locked(CONTROL, f"login:{key}"):
        row = FailedLogins.objects.filter(pk=key)
        if not row.filter(forgotten_at__gt=now).update(count=F("count") + 1, forgotten_at=until):
            row.delete()
            FailedLogins.objects.create(key=key, count=1, forgotten_at=until)
