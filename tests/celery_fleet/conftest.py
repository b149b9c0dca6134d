from tests.compute.migrations.conftest import instant_migrations, on_source, queue, server, source

__all__ = ["instant_migrations", "on_source", "queue", "server", "source"]
