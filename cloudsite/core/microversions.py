"""One annotated list of versions for each service. It drives negotiation, the docs and boundary tests."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from cloudsite.core.errors import BadRequest, NotAcceptable
from cloudsite.core.fleet import members

HEADER = "OpenStack-API-Version"
_VERSION = re.compile(r"([0-9]{1,6})\.([0-9]{1,6})")

declared: dict[str, "Microversions"] = {}


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @classmethod
    def parse(cls, text: str) -> "Version":
        if not (match := _VERSION.fullmatch(text)):
            raise MalformedVersion(text)
        return cls(int(match[1]), int(match[2]))


UNVERSIONED = Version(0, 0)


class MalformedVersion(BadRequest):
    def __init__(self, text: str) -> None:
        super().__init__(f"invalid version string: {text[:40]}. Use MAJOR.MINOR or latest.")


class UnsupportedVersion(NotAcceptable):
    def __init__(self, asked: Version, minimum: Version, maximum: Version) -> None:
        super().__init__(f"Version {asked} is not supported. Minimum is {minimum} and maximum is {maximum}.")
        self.asked = asked
        self.minimum = minimum
        self.maximum = maximum


class Microversions:
    def __init__(
        self, service: str, *, legacy_header: str | None = None, aliases: Collection[str] = ()
    ) -> None:
        """`aliases` are other names that clients give the service in the header."""
        self.service = service
        self._names = {service, *aliases}
        self.legacy_header = legacy_header
        self.history: dict[Version, str] = {}
        self._legacy_key = "HTTP_" + (legacy_header or "").upper().replace("-", "_")
        declared[service] = self

    def add(self, number: str, change: str) -> Version:
        """Declare the next version. Bind the result to the name of its feature."""
        version = Version.parse(number)
        if self.history and version != (self.newest.major, self.newest.minor + 1):
            raise ValueError(f"{self.service} {version} does not follow {self.newest}.")
        self.history[version] = change
        return version

    @property
    def minimum(self) -> Version:
        return next(iter(self.history))

    @property
    def newest(self) -> Version:
        """The newest that this code has."""
        return next(reversed(self.history))

    @property
    def maximum(self) -> Version:
        """The newest that every live process has, and so the one to advertise."""
        return Version(*members.last_seen().api_maximum(self.service, self.newest))

    def negotiate(self, environ: Mapping[str, Any]) -> Version:
        asked = self._asked(environ)
        if not asked:
            return self.minimum
        maximum = self.maximum
        version = maximum if asked.lower() == "latest" else Version.parse(asked)
        if not self.minimum <= version <= maximum:
            raise UnsupportedVersion(version, self.minimum, maximum)
        return version

    def headers(self, version: Version) -> dict[str, str]:
        headers = {HEADER: f"{self.service} {version}", "Vary": HEADER}
        if self.legacy_header:
            headers |= {self.legacy_header: str(version), "Vary": f"{HEADER}, {self.legacy_header}"}
        return headers

    def _asked(self, environ: Mapping[str, Any]) -> str:
        for entry in reversed(environ.get("HTTP_OPENSTACK_API_VERSION", "").split(",")):
            service, _, version = entry.strip().partition(" ")
            if service.lower() in self._names and version:
                return str(version.strip())
        return str(environ.get(self._legacy_key, "").strip())
