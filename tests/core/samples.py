"""Small workflows for the engine's own tests. Run as a module, this is `manage.py` with them declared."""

import os
import time
from pathlib import Path

if __name__ == "__main__":
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "cloudsite.settings"
    django.setup()

from django.conf import settings

from cloudsite.core.errors import Conflict
from cloudsite.core.models import CloudRelease
from cloudsite.core.operations import actions
from cloudsite.core.operations.workflow import Abort, Reconciler, Workflow, kinds, step

PROGRAM = ("-m", "tests.core.samples")


def note(text):
    with (Path(settings.STATE_DIR) / "notes").open("a") as notes:
        notes.write(f"{text}\n")


def notes():
    path = Path(settings.STATE_DIR) / "notes"
    return path.read_text().splitlines() if path.exists() else []


class Errand(Workflow):
    """Its data says how each step behaves: "fail", "abort", "nap", or "hold" until a file appears."""

    kind = "test.errand"
    max_attempts = 3

    @step
    def first(self):
        return self._act("first") or self.goto(self.second)

    @step
    def second(self):
        self._act("second")
        with self.transaction():
            if self.data.get("write"):
                CloudRelease.objects.create(
                    pk=100 + self.operation.epoch, expanded=1, finalized=1, converted=1
                )
            return self.goto(self.last)

    @step(committed=True)
    def last(self):
        return self._act("last") or self.done()

    def undo(self):
        note(f"undo from {self.operation.step}")
        return self.done()

    def _act(self, name):
        note(f"{name} by {self.worker}")
        match self.data.get(name):
            case "fail":
                raise Conflict("It is stuck.")
            case "abort":
                raise Abort("No way.")
            case "nap":
                self.data[name] = None
                return self.sleep(3600)
            case "hold":
                while not (Path(settings.STATE_DIR) / f"release-{self.worker}").exists():
                    time.sleep(0.02)
        return None


class Parent(Workflow):
    """Starts an errand for each entry of its `children`, and waits for them."""

    kind = "test.parent"

    @step
    def begin(self):
        with self.starting_children():
            for data in self.data["children"]:
                actions.start(Errand, "child", database=self.data.get("in", self.database), data=data)
            return self.goto(self.gather)

    @step
    def gather(self):
        if waiting := self.wait_for_children(look_every=3600):
            return waiting
        self.data["endings"] = sorted(self.children().values_list("state", flat=True))
        return self.done()


class Tick(Reconciler):
    kind = "test.tick"

    @classmethod
    def runs_in(cls, database):
        return database == "cell1"

    def interval(self):
        return 0.05

    def reconcile(self):
        (Path(settings.STATE_DIR) / "ticks").open("a").write(".")


if __name__ == "__main__":
    from cloudsite.cli import main

    main()
else:
    # Other tests' workers do not know these, so the `samples` fixture declares them only for a while.
    del kinds[Errand.kind], kinds[Parent.kind], kinds[Tick.kind]
