"""`local`'s side of the outages of simulated hosts, which are rows in their cells.

The supervisor has no part in them, so that a frozen cell cannot hang it.
"""

import contextlib
import os
import sqlite3
import subprocess
from collections import defaultdict
from collections.abc import Collection
from urllib.parse import quote

import psycopg2

from cloudsite.local.errors import LocalError, NoSuchPart
from cloudsite.local.folder import Cloud, Folder
from cloudsite.local.processes import last_words
from cloudsite.local.services import manage_command
from cloudsite.local.up import OWNED_SETTINGS

NO_SUCH_HOST = 3
"""An exit status of `stage_host_outage`."""
STAGE_SECONDS = 120
READ_SECONDS = 2

# In SQL, so that `local status` need not load Django. compute/store/simulated_faults.py writes these rows.
_OUTAGES = """
    SELECT DISTINCT host, CASE call WHEN 'power' THEN 'off' ELSE 'frozen' END FROM compute_simulatedfault
    WHERE call = 'power' OR (call = '*' AND effect = 'hang')
"""


def stage(folder: Folder, action: str, name: str, unknown: NoSuchPart) -> str:
    # The environment outranks the folder, and may name somebody's real database.
    env = {key: value for key, value in os.environ.items() if key not in OWNED_SETTINGS}
    try:
        result = subprocess.run(
            manage_command("stage_host_outage", "--", action, name),
            env=env | {"CLOUDSITE_DIR": str(folder.path)},
            capture_output=True,
            text=True,
            timeout=STAGE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise LocalError("A database does not answer. See `local status`.") from None
    if result.returncode == NO_SUCH_HOST:
        raise LocalError(f"{unknown} `host list` shows its hosts.")
    if result.returncode:
        raise LocalError(last_words(result.stderr).splitlines()[-1])  # Log lines may come before it.
    return result.stdout.strip()


def status(folder: Folder, running: Collection[str]) -> list[str]:
    """A line for each host that is off or frozen, in the cells whose servers are `running`."""
    cloud = folder.read_cloud() or Cloud(cells=0)
    states: defaultdict[str, list[str]] = defaultdict(list)
    unread = []
    for cell in cloud.cell_names:
        try:
            for host, state in _outages(folder, cloud, cell) if cloud.server_of(cell) in running else ():
                states[host].append(state)
        except (sqlite3.Error, psycopg2.Error):
            unread.append(f"The hosts of {cell} could not be read.")
    return [*(f"{host:<9} {', '.join(sorted(states[host]))}" for host in sorted(states)), *unread]


def _outages(folder: Folder, cloud: Cloud, cell: str) -> list[tuple[str, str]]:
    connection: psycopg2.extensions.connection | sqlite3.Connection
    if cloud.postgres:
        url, limit = folder.database_url(cloud, cell), f"-c statement_timeout={READ_SECONDS}s"
        connection = psycopg2.connect(url, connect_timeout=READ_SECONDS, options=limit)
    else:
        uri = f"file:{quote(str(folder.sqlite_file(cell)))}?mode=rw"  # Which creates no file.
        connection = sqlite3.connect(uri, uri=True, timeout=READ_SECONDS)
    with contextlib.closing(connection):
        cursor = connection.cursor()
        cursor.execute(_OUTAGES)
        return list(cursor.fetchall())
