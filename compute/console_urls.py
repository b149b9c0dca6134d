"""Where clients find the console proxy, and the URLs that carry a token to it, in Nova's shapes."""

from urllib.parse import SplitResult, urlencode, urlsplit

from django.core.exceptions import ImproperlyConfigured

from cloudsite.core.errors import BadRequest
from cloudsite.core.options import Option
from compute.console_proxy import options  # noqa: F401  So that every process knows them, and checks them.

CONSOLE_URL = Option(
    "console_url",
    "",
    "The console proxy's public address, as in `https://cloud.example.com:6080`. With none, no consoles.",
)
OTHER_ORIGINS = Option(
    "console_origins",
    "",
    "Other sites whose pages may open a console, as in `https://a.example,https://b.example`.",
)
SCREEN_PAGE = "/vnc_lite.html"
_PORTS = {"http": 80, "https": 443}


def proxy() -> SplitResult:
    if not CONSOLE_URL.value:
        raise BadRequest(
            f"This cloud has no console proxy. Its operator can run one, and set {CONSOLE_URL.variable}."
        )
    return _site(CONSOLE_URL, CONSOLE_URL.value)


def port_of(site: SplitResult) -> int:
    return site.port or _PORTS[site.scheme]


def origins() -> set[str]:
    """Those that may open a console, as a browser writes them."""
    others = [_site(OTHER_ORIGINS, each.strip()) for each in OTHER_ORIGINS.value.split(",") if each.strip()]
    return {
        f"{site.scheme}://{site.netloc.lower()}".removesuffix(f":{_PORTS[site.scheme]}")
        for site in (proxy(), *others)
    }


def screen_page(token: str) -> str:
    return proxy()._replace(path=SCREEN_PAGE, query=urlencode({"path": f"?token={token}"})).geturl()


def serial_page(token: str) -> str:
    return proxy()._replace(path="/", query=f"token={token}").geturl()


def websocket(token: str) -> str:
    return "ws" + serial_page(token).removeprefix("http")


def _site(option: Option[str], text: str) -> SplitResult:
    try:
        site = urlsplit(text.removesuffix("/"))
        is_bare = not (site.path or site.query or site.fragment or "@" in site.netloc)
        if site.scheme in _PORTS and site.hostname and site.port != 0 and is_bare:
            return site
    except ValueError:
        pass
    raise ImproperlyConfigured(
        f"{option.variable} takes https://HOST:PORT or http://HOST:PORT, with no path."
    )
