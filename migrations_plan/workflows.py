"""A data migration, converted in throttled chunks on the workers."""

import time
from dataclasses import asdict

from cloudsite.core.fleet import data_migrations
from cloudsite.core.operations.workflow import Abort, Next, NoDeadline, WorkClass, Workflow, step
from cloudsite.core.options import Option
from migrations_plan.store import backfills, cloud_state

REST = Option(
    "backfill_rest", 2.0, "How long a background backfill pauses, as a multiple of each chunk's time."
)
WAIT_FOR_CELL = 15.0
WAIT_FOR_NEWER_WORKER = 0.5


class Backfill(Workflow):
    """Its subject is the data migration's name."""

    kind = backfills.BACKFILL
    work_class = WorkClass.BULK
    repeatable = True
    allowed_seconds = NoDeadline(
        "It takes as long as there are rows, and slows down when the database is busy."
    )

    @step
    def convert(self) -> Next:
        migration = data_migrations.declared().get(self.subject)
        if migration is None:
            return self.sleep(WAIT_FOR_NEWER_WORKER)
        to_convert = self.data.setdefault("databases", migration.databases())
        if not to_convert:
            return self.goto(self.conclude)
        started = time.monotonic()
        chunk, after = backfills.convert_chunk(
            migration, to_convert[0], self.data.get("after"), backfills.CHUNK.value
        )
        tally = backfills.Tally(**self.data.get("tally", {}))
        tally.add(chunk)
        self.data |= {"tally": asdict(tally), "after": after if after is None else str(after)}
        if after is None:
            del to_convert[0]
        # Pausing in proportion makes it slow down by itself when the database is busy.
        return self.sleep((time.monotonic() - started) * REST.value)

    @step
    def conclude(self) -> Next:
        tally = backfills.Tally(**self.data.get("tally", {}))
        if tally.down:
            self.data.clear()
            self.data["tally"] = asdict(backfills.Tally(found=tally.done, done=tally.done))
            return self.goto(self.convert, after=WAIT_FOR_CELL)
        if tally.errors:
            raise Abort(f"{tally.found - tally.done} rows were not converted: {'; '.join(tally.errors)}")
        cloud_state.record_if_converted()
        return self.done()
