from django.urls import include, path

from cloudsite.core.http import fallback
from cloudsite.identity.api import catalog, credentials, discovery, grants, projects, roles, tokens, users
from cloudsite.identity.api.service import IDENTITY

SUBJECTS = (tokens, projects, users, credentials, roles, grants, catalog)

urlpatterns = [
    *discovery.urlpatterns,
    path("identity/v3/", include([pattern for subject in SUBJECTS for pattern in subject.urlpatterns])),
    fallback("identity", IDENTITY),
]
