import sys
from pathlib import Path

from cloudsite.core.fleet import release
from tests.upgrade import staged

staged.STAGE = int(sys.argv.pop(1))
release.RELEASE = staged.BEFORE_X + staged.STAGE

from cloudsite import cli, settings  # noqa: E402

settings.INSTALLED_APPS.append("tests.upgrade.staged.apps.Notes")
if staged.STAGE >= 1:
    sys.path.append(str(Path(__file__).parent / "installed"))
from migrations_plan import retirements  # noqa: E402

retirements.RETIRED.clear()  # Cloudsite's own are numbered by its real releases, and would all be due.
cli.main()
