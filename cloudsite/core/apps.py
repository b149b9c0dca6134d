from django.apps import AppConfig
from django.core import signals
from django.db import close_old_connections, reset_queries
from django.utils.module_loading import autodiscover_modules


class CoreConfig(AppConfig):
    name = "cloudsite.core"

    def ready(self) -> None:
        # Connections are kept, and check themselves before use. Django's own sweep would visit every
        # cell's alias three times in each request.
        signals.request_started.disconnect(reset_queries)
        signals.request_started.disconnect(close_old_connections)
        signals.request_finished.disconnect(close_old_connections)
        # These declare an app's policies, microversions, kinds of work, data migrations and quotas.
        for module in ("policies", "versions", "workflows", "data_migrations", "quotas"):
            autodiscover_modules(module)
