"""Read disks' state from the logs that an agent collects, which hold the output of `lsblk`."""

import base64
import io
import re
import tarfile

_LISTING = "lsblk-full"
_LONGEST_LISTING = 8 * 2**20


def leftovers(system_logs: str) -> dict[str, str | None]:
    """By each device's name, why it is not blank, or None. Raises `ValueError` if they do not say."""
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(system_logs)), mode="r:gz") as logs:
            listing = (logs.extractfile(_LISTING) or io.BytesIO()).read(_LONGEST_LISTING)
    except (tarfile.TarError, KeyError, OSError, EOFError) as error:
        raise ValueError(f"Its logs have no {_LISTING}.") from error
    rows = (
        dict(re.findall(r'(\S+)="([^"]*)"', line)) for line in listing.decode(errors="replace").splitlines()
    )
    return {f"/dev/{row['KNAME']}": _leftover(row) for row in rows if "KNAME" in row}


def _leftover(row: dict[str, str]) -> str | None:
    if row.get("RO") == "1":
        return "is read-only"
    found = row.get("PTTYPE") or row.get("FSTYPE")
    return f"still has the signature of {found[:40]}" if found else None
