from django.db import models

from cloudsite.core.db import InCell
from tests.upgrade.staged import STAGE


class Note(InCell, models.Model):
    if STAGE <= 1:
        text = models.TextField(null=True, db_index=True)
    if STAGE >= 1:
        body = models.TextField(null=True)
