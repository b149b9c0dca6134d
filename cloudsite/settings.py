"""Django's settings, all from `CLOUDSITE_*` variables. Tunables are `Option`s, beside the code they tune."""

import os
from pathlib import Path

from cloudsite import environment
from cloudsite.core.db.urls import connection_settings

environment.load()

DEBUG = False
SECRET_KEY = os.environ.get("CLOUDSITE_SECRET_KEY", "")
BROKER_URL = os.environ.get("CLOUDSITE_BROKER_URL", "")
POLICY_FILE = os.environ.get("CLOUDSITE_POLICY_FILE", "")
STATE_DIR = Path(os.environ.get("CLOUDSITE_STATE_DIR") or environment.directory())
ALLOWED_HOSTS = os.environ.get("CLOUDSITE_ALLOWED_HOSTS", "localhost,127.0.0.1,[::1]").split(",")

# Cells are rows in the control database, and get their aliases at run time.
_control_url = os.environ.get("CLOUDSITE_DATABASE_URL")
DATABASES = {"default": connection_settings(_control_url) if _control_url else {}}
DATABASE_ROUTERS = ["cloudsite.core.db.router.CellRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "cloudsite.core",
    "cloudsite.identity",
    "cloudsite.images",
    "cloudsite.network",
    "placement",
    "compute",
    "baremetal",
    "migrations_plan",
    "cloudsite.web",
    "cloudsite.local",
    "django.contrib.staticfiles",
    "rest_framework",
]
MIDDLEWARE = ["cloudsite.core.http.middleware.request_context", "cloudsite.web.middleware.browsers"]
ROOT_URLCONF = "cloudsite.urls"
WSGI_APPLICATION = "cloudsite.wsgi.application"
APPEND_SLASH = False
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # So there is nothing to collect.
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

_public_url = os.environ.get("CLOUDSITE_PUBLIC_URL", "").rstrip("/")
CSRF_TRUSTED_ORIGINS = [_public_url] if _public_url else []
CSRF_COOKIE_NAME = "cloudsite_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_COOKIE_SECURE = _public_url.startswith("https:")
CSRF_FAILURE_VIEW = "cloudsite.web.login.csrf_failed"

# A wheel has the templates inside the package, and a checkout beside it.
_package = Path(__file__).resolve().parent
TEMPLATES_DIR = _package / "templates" if (_package / "templates").is_dir() else _package.parent / "templates"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [TEMPLATES_DIR],
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": ["django.template.context_processors.request"]},
    }
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "cloudsite.identity.authentication.TokenAuthentication",
        "cloudsite.identity.authentication.CookieAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": [],
    # The second renderer, if any, is the one that browsers get.
    "DEFAULT_RENDERER_CLASSES": [
        "cloudsite.core.http.negotiation.JsonRenderer",
        "cloudsite.web.renderer.BrowsableRenderer",
    ],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "cloudsite.core.http.negotiation.JsonUnlessBrowser",
    "DEFAULT_VERSIONING_CLASS": "cloudsite.core.http.negotiation.Microversioning",
    "DEFAULT_METADATA_CLASS": None,
    "UNAUTHENTICATED_USER": None,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "filters": {"request_id": {"()": "cloudsite.core.context.RequestIdFilter"}},
    "formatters": {"text": {"format": "%(asctime)s %(levelname)s %(name)s [%(request_id)s] %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "filters": ["request_id"], "formatter": "text"}
    },
    "root": {"handlers": ["stderr"], "level": os.environ.get("CLOUDSITE_LOG_LEVEL", "WARNING").upper()},
    # Django would log every 4xx and every down-cell 500; the views log what is unexpected.
    "loggers": {"django": {"handlers": [], "level": "WARNING"}, "django.request": {"level": "CRITICAL"}},
}
