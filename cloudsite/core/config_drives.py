"""The disk from which a server or a machine configures itself, in the layout that cloud-init reads."""

import io
from collections.abc import Mapping
from pathlib import PurePosixPath

LABEL = "config-2"
VERSIONS = ("2012-08-10", "2018-08-27", "latest")
"""Readers look for a dated version that they know. Each here is the same, as fields were only ever added."""


def iso(documents: Mapping[str, bytes], content: Mapping[str, bytes] | None = None) -> bytes:
    """Each version gets the `documents`, by name. `content` is by its path under /openstack."""
    import pycdlib  # Slow to import, and a simulated cloud never needs it.

    files = {f"/openstack{where}": data for where, data in (content or {}).items()}
    for version in VERSIONS:
        files |= {f"/openstack/{version}/{name}": data for name, data in documents.items()}
    disc = pycdlib.PyCdlib()
    # Level 4 allows these names as they are. Linux reads the Rock Ridge ones, and Windows the Joliet ones.
    disc.new(interchange_level=4, vol_ident=LABEL, rock_ridge="1.09", joliet=3)
    for folder in sorted({folder for path in files for folder in PurePosixPath(path).parents[:-1]}):
        disc.add_directory(str(folder), rr_name=folder.name, joliet_path=str(folder))
    for path, data in files.items():
        disc.add_fp(io.BytesIO(data), len(data), path, rr_name=PurePosixPath(path).name, joliet_path=path)
    image = io.BytesIO()
    disc.write_fp(image)
    disc.close()
    return image.getvalue()
