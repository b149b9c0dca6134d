"""Finds whose server a path names, for `@endpoint(target=...)`."""

from cloudsite.core.http import owner_of
from compute.queries import servers

server_owner = owner_of(servers.visible, "server_id", lambda server: server.owner)
