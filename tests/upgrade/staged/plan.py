from django.db.models import F

from cloudsite.core.fleet.data_migrations import DataMigration
from migrations_plan.retirements import Retirement
from tests.upgrade.staged import BEFORE_X, STAGE
from tests.upgrade.staged.models import Note

RETIRED = [Retirement(BEFORE_X + 1, "notes_note", ("text",), in_cells=True)]


class NoteBodies(DataMigration):
    name = "note_bodies"
    in_cells = True

    def pending(self):
        return Note.objects.filter(body=None)

    def convert(self, keys):
        if STAGE == 1:
            self.pending().filter(pk__in=keys).update(body=F("text"))
