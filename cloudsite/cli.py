"""The entry point behind both `manage.py` and `cloudsite`."""

import atexit
import gc
import os
import sys

from cloudsite.core.fleet.release import RELEASE

NO_CLOUD = (
    "No cloud is configured. Start one with `up`, name a local cloud's folder in CLOUDSITE_DIR, "
    "or set CLOUDSITE_DATABASE_URL and CLOUDSITE_SECRET_KEY."
)


def collect_less_often() -> None:
    # Python's 700 would start dozens of collections during the imports, or within one long answer.
    # With so few of the first generation, the older ones must come round sooner than after ten.
    gc.set_threshold(20_000, 2, 2)
    atexit.register(gc.freeze)  # Or a process walks all of its objects once more on its way out.


def main() -> None:
    collect_less_often()
    if sys.argv[1:2] == ["version"] or "--version" in sys.argv:
        print(f"Cloudsite {RELEASE}")
        return
    if sys.argv[1:2] in (["up"], ["local"]):
        # These two run before a cloud exists, or while it is down, and so without Django.
        from cloudsite.local import commands

        commands.main(sys.argv)
        return

    os.environ["DJANGO_SETTINGS_MODULE"] = "cloudsite.settings"
    from django.core.exceptions import ImproperlyConfigured

    from cloudsite.core.errors import CloudError
    from cloudsite.core.management.utility import Utility

    try:
        Utility(sys.argv).execute()
    except CloudError as error:
        sys.exit(error.message)
    except ImproperlyConfigured as error:
        sys.exit(str(error) if os.environ.get("CLOUDSITE_DATABASE_URL") else NO_CLOUD)
