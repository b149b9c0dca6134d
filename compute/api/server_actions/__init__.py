"""`POST /servers/{id}/action`. Every module of this package is imported, and registers its actions."""

import importlib
import pkgutil

from cloudsite.core.http import route
from compute.api.server_actions.registry import ServerAction

for _subject in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_subject.name}")

urlpatterns = [route("servers/{server_id}/action", ServerAction)]
