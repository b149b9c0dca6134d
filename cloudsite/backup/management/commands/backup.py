from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from cloudsite.backup import actions
from cloudsite.core.management import CloudCommand, CommandError

INCOMPLETE = 4


class Command(CloudCommand):
    help = (
        "Copy every database and image of the running cloud into a new folder. "
        f"With a cell down it saves the rest, and exits with {INCOMPLETE}."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path, help="the folder to create")

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        taken = actions.take(folder.absolute())
        images = len(taken.checksums) - len(taken.vendors)
        self.stdout.write(f"Backed up {', '.join(taken.vendors)} and {images} images to {folder}.")
        self.stdout.write("It cannot be restored without CLOUDSITE_SECRET_KEY, which it does not hold.")
        if taken.missing:
            gaps = (f"{name}: {reason}" for name, reason in taken.missing.items())
            raise CommandError(
                "\n".join([f"The backup lacks {', '.join(taken.missing)}.", *gaps]), returncode=INCOMPLETE
            )
