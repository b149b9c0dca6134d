from django.urls import path

from cloudsite.console import pages, screens  # noqa: F401

urlpatterns = [path(screen.route, screen.as_view()) for screen in screens.declared.values()]
