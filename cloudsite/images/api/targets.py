"""Finds whose image a path names, for `@endpoint(target=...)`."""

from cloudsite.core.http import owner_of
from cloudsite.images import policies, queries

image_owner = owner_of(queries.get, "image_id", policies.target)
