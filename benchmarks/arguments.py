"""Kinds of command-line argument that the benchmarks share."""

import argparse
import ipaddress
from urllib.parse import SplitResult, urlsplit


def loopback_url(text: str) -> SplitResult:
    try:
        url = urlsplit(text)
        local = url.hostname == "localhost" or ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        local = False
    if not local or url.scheme not in ("http", "https") or "@" in url.netloc:
        raise argparse.ArgumentTypeError("the server gets wiped: give a loopback http(s) URL")
    return url


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)
