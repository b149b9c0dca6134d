from collections.abc import Sequence

from django.db.models import Exists, OuterRef, QuerySet

from cloudsite.core.db import CONTROL, transaction
from cloudsite.core.fleet.data_migrations import DataMigration
from placement.claims import Owner
from placement.models import Allocation, Consumer
from placement.store import sql


class CreateIncompleteConsumers(DataMigration):
    """A consumer record for allocations that lack one, with the configured project and user."""

    name = "create_incomplete_consumers"
    key = "consumer_uuid"

    def pending(self) -> QuerySet[Allocation]:
        return Allocation.objects.filter(~Exists(Consumer.objects.filter(uuid=OuterRef("consumer_uuid"))))

    def convert(self, keys: Sequence[str]) -> None:
        owner = Owner.incomplete()
        values = sql.marks(keys, "(%s, %s, %s, 1, CURRENT_TIMESTAMP)")
        with transaction(CONTROL):
            # In the order that writers take them, so that neither waits on the other for ever.
            made = sql.run(
                f"""INSERT INTO placement_consumer (uuid, project_id, user_id, generation, created_at)
                    VALUES {values} ON CONFLICT DO NOTHING RETURNING uuid""",
                [value for uuid in sorted(keys) for value in (uuid, owner.project_id, owner.user_id)],
            )
            # The new records now keep writers out; but one may have let go of everything just before.
            holding = Allocation.objects.filter(consumer_uuid=OuterRef("uuid"))
            Consumer.objects.filter(~Exists(holding), uuid__in=[uuid for (uuid,) in made]).delete()
