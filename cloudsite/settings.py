"""Django's settings, all from `CLOUDSITE_*` variables. Tunables are `Option`s, beside the code they tune."""

from pathlib import Path
from urllib.parse import urlsplit

from django.conf import global_settings

from cloudsite import environment
from cloudsite.core import configuration as options
from cloudsite.core.db.urls import connection_settings

environment.load()

DEBUG = False
SECRET_KEY = options.SECRET_KEY.value
BROKER_URL = options.BROKER_URL.value
POLICY_FILE = options.POLICY_FILE.value
STATE_DIR = Path(options.STATE_DIR.value or environment.directory())

_public_url = options.PUBLIC_URL.value.rstrip("/")
_https = _public_url.startswith("https:")
ALLOWED_HOSTS = [name.strip() for name in options.ALLOWED_HOSTS.value.split(",")]
ALLOWED_HOSTS += [urlsplit(_public_url).hostname or ""] if _public_url else []

# Cells are rows in the control database, and get their aliases at run time.
_control_url = options.DATABASE_URL.value
DATABASES = {"default": connection_settings(_control_url) if _control_url else {}}
DATABASE_ROUTERS = ["cloudsite.core.db.router.CellRouter"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "cloudsite.core",
    "cloudsite.identity",
    "cloudsite.images",
    "cloudsite.network",
    "cloudsite.volumes",
    "placement",
    "compute",
    "baremetal",
    "migrations_plan",
    "cloudsite.audit",
    "cloudsite.web",
    "cloudsite.console",
    "cloudsite.monitoring",
    "cloudsite.backup",
    "cloudsite.local",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
]
MIDDLEWARE = [
    "cloudsite.core.http.middleware.request_context",
    "cloudsite.monitoring.requests.observe",
    "cloudsite.web.middleware.browsers",
]
if _https:
    MIDDLEWARE += [
        "django.middleware.security.SecurityMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ]
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(_public_url).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics/?$"]  # Asked of each node, behind the balancer.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
ROOT_URLCONF = "cloudsite.urls"
WSGI_APPLICATION = "cloudsite.wsgi.application"
APPEND_SLASH = False
FILE_UPLOAD_HANDLERS = ["cloudsite.web.uploads.LengthCheck", *global_settings.FILE_UPLOAD_HANDLERS]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # So there is nothing to collect.
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

CSRF_TRUSTED_ORIGINS = [_public_url] if _public_url else []
CSRF_COOKIE_NAME = "cloudsite_csrf"
CSRF_COOKIE_HTTPONLY = True
CSRF_COOKIE_SECURE = _https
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
    "DEFAULT_PERMISSION_CLASSES": ["cloudsite.core.http.permissions.HasPolicy"],
    "DEFAULT_THROTTLE_CLASSES": ["cloudsite.core.http.throttling.ProjectRateThrottle"],
    # The middleware has taken the address from a trusted proxy, so a throttle must not read the header.
    "NUM_PROXIES": 0,
    "EXCEPTION_HANDLER": "cloudsite.core.http.exceptions.exception_handler",
    "DEFAULT_PARSER_CLASSES": [],
    # The second renderer, if any, is the one that browsers get.
    "DEFAULT_RENDERER_CLASSES": [
        "cloudsite.core.http.negotiation.JsonRenderer",
        "cloudsite.web.renderer.BrowsableRenderer",
    ],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "cloudsite.core.http.negotiation.JsonUnlessBrowser",
    "DEFAULT_VERSIONING_CLASS": "cloudsite.core.http.negotiation.Microversioning",
    "VIEW_NAME_FUNCTION": "cloudsite.web.sitemap.view_name",
    "VIEW_DESCRIPTION_FUNCTION": "cloudsite.web.sitemap.view_description",
    "DEFAULT_METADATA_CLASS": None,
    "UNAUTHENTICATED_USER": None,
}

PACKAGES = ("cloudsite", "compute", "placement", "baremetal", "migrations_plan")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "cloudsite.core.logs.TextFormatter"},
        "json": {"()": "cloudsite.core.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": options.LOG_FORMAT.value}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Only our own code follows the level. Libraries' debug lines quote requests, secrets and all.
        **{name: {"level": options.LOG_LEVEL.value} for name in PACKAGES},
        "django": {"handlers": [], "level": "WARNING"},
        # Django would log every 4xx and every down-cell 500; the views log what is unexpected.
        "django.request": {"level": "CRITICAL"},
    },
}
