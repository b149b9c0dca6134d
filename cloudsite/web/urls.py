from django.urls import path

from cloudsite.core.http import route
from cloudsite.web import login, views

urlpatterns = [
    path("login", login.log_in),
    path("login/project", login.choose_project),
    path("logout", login.log_out),
    path("static/<path:name>", views.static_file),
    route("cloudsite/v1", views.Index),
    route("cloudsite/v1/openapi.json", views.OpenApi),
]
