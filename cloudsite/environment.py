"""Find a local cloud's configuration. Everything else reads the environment alone."""

import json
import os
from pathlib import Path

SETTINGS_FILE = "settings.json"


def directory() -> Path:
    """The folder of the local cloud that commands act on."""
    return Path(os.environ.get("CLOUDSITE_DIR") or ".cloudsite").absolute()


def load() -> None:
    """Fill in the `CLOUDSITE_*` variables that are not set from that folder's settings file."""
    if "CLOUDSITE_DATABASE_URL" in os.environ and "CLOUDSITE_DIR" not in os.environ:
        return  # A production host must not pick up a folder that happens to lie here.
    path = directory() / SETTINGS_FILE
    try:
        stored = json.loads(path.read_text())
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, ValueError) as error:
        raise SystemExit(f"Cannot read {path}: {error}") from None
    for name, value in stored.items():
        os.environ.setdefault(name, str(value))
