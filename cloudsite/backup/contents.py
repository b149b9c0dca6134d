"""What a backup's folder holds. `backup.json` is written last, so a folder without it is not a backup."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

from cloudsite.core.errors import BadRequest

INDEX = "backup.json"
IMAGES = "images"
FORMAT = 1


@dataclass(frozen=True)
class Contents:
    format: int
    release: int
    """The oldest that can run on it. Before an upgrade is final, that is not the one that took it."""
    taken_at: str
    vendors: dict[str, str]
    """By database: "control", and each cell's name."""
    sealed_urls: dict[str, str]
    """Each cell's, encrypted as in the control database."""
    checksums: dict[str, str]

    def write(self, folder: Path) -> None:
        (folder / INDEX).write_text(json.dumps(asdict(self), indent=2))


def dump_of(folder: Path, database: str) -> Path:
    return folder / f"{database}.dump"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read(folder: Path) -> Contents:
    """Reads every file, so that damage is found before anything is restored."""
    try:
        contents = Contents(**json.loads((folder / INDEX).read_bytes()))
        damaged = [name for name, wanted in contents.checksums.items() if checksum(folder / name) != wanted]
    except (OSError, ValueError, TypeError) as error:
        raise BadRequest(f"{folder} is not a whole backup: {error}") from None
    if contents.format != FORMAT:
        raise BadRequest(f"{folder} was written by a newer release. Restore it with that one.")
    if damaged:
        raise BadRequest(f"{folder} is damaged: {', '.join(damaged)} changed after it was written.")
    return contents
