"""Kinds of command-line argument that the benchmarks share."""

import argparse
import ipaddress
from collections.abc import Collection, Iterable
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


def parser_of(
    description: str, numbers: Iterable[tuple[str, int, str]], parts: Collection[str] = ()
) -> argparse.ArgumentParser:
    """Each of `numbers` is an option's name, default and meaning. `--only` chooses one of `parts`."""
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if parts:
        made.add_argument("--only", choices=parts)
    for name, default, meaning in numbers:
        made.add_argument(f"--{name}", type=positive, default=default, help=f"{meaning} (%(default)s)")
    return made
