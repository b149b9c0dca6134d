"""The real settings, with no cloud named: the `cloud` fixture supplies the databases."""

import os

for name in [name for name in os.environ if name.startswith("CLOUDSITE_")]:
    if name not in ("CLOUDSITE_TOOLS_DIR", "CLOUDSITE_LOG_LEVEL"):
        del os.environ[name]
os.environ["CLOUDSITE_DIR"] = os.devnull

from cloudsite.settings import *  # noqa: E402, F403

del os.environ["CLOUDSITE_DIR"]
SECRET_KEY = "only for tests"
