"""The image that a node's `instance_info` asks to have written, and the config drive that goes with it."""

import base64
import binascii
import gzip
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import orjson

from baremetal import fields
from cloudsite.core import config_drives

FORMATS = ("raw", "qcow2")

_WEB = ("http://", "https://")
_ALGORITHMS = {64: "sha256", 128: "sha512"}
_DOCUMENTS = ("meta_data", "network_data", "vendor_data")
_GZIP = b"\x1f\x8b"


@dataclass(frozen=True, slots=True)
class Source:
    """It has an `image_id` of the Image API, or else a `url`."""

    image_id: str | None = None
    url: str | None = None
    checksum: str | None = None
    """SHA-256 or SHA-512 in hex, or the URL of a file of those."""
    disk_format: str | None = None
    disk_bytes: int = 0
    """What it needs of a disk, if that is known."""


def read(instance_info: Mapping[str, Any]) -> Source:
    """Raises a `ValueError` that names the fault."""
    if instance_info.get("image_type") == "partition" or instance_info.get("kernel"):
        raise ValueError(
            "Partition images are not supported. Use a whole-disk image, with no kernel beside it."
        )
    if instance_info.get("boot_iso"):
        raise ValueError("instance_info has both image_source and boot_iso. Remove one.")
    given = instance_info.get("image_source")
    if image_id := fields.as_uuid(str(given).removeprefix("glance://")):
        return Source(image_id=str(image_id))
    if not _is_url(given):
        raise ValueError(
            "instance_info.image_source must be the UUID of an image, "
            "or an http or https URL with no password in it."
        )
    if (disk_format := instance_info.get("image_disk_format")) not in (None, *FORMATS):
        raise ValueError(f"instance_info.image_disk_format must be one of {', '.join(FORMATS)}.")
    return Source(url=given, checksum=_checksum(instance_info), disk_format=disk_format)


def check_config_drive(given: object) -> None:
    if isinstance(given, str):
        if not (_is_url(given) or _is_packed(given)):
            raise ValueError("As text, it must be a URL, or an ISO that is gzipped and then in base64.")
        return
    for key, value in fields.mapping(given).items():
        if key not in (*_DOCUMENTS, "user_data"):
            raise ValueError(f"It takes user_data, {', '.join(_DOCUMENTS)}; not {fields.quoted(key)}.")
        if not (value is None or isinstance(value, dict if key in _DOCUMENTS else (str, dict, list))):
            raise ValueError(f"Its {key} must be an object{'' if key in _DOCUMENTS else ', a list or text'}.")


def packed_config_drive(given: str | Mapping[str, Any], defaults: Mapping[str, str]) -> str:
    """As the agent takes it. The `defaults` are for its `meta_data`."""
    if isinstance(given, str):
        return given
    whole = {**given, "meta_data": {**defaults, **(given.get("meta_data") or {})}}
    documents = {f"{key}.json": orjson.dumps(whole[key]) for key in _DOCUMENTS if whole.get(key)}
    if user_data := given.get("user_data"):
        documents["user_data"] = user_data.encode() if isinstance(user_data, str) else orjson.dumps(user_data)
    return base64.b64encode(gzip.compress(config_drives.iso(documents))).decode()


def _checksum(instance_info: Mapping[str, Any]) -> str:
    value = instance_info.get("image_os_hash_value") or instance_info.get("image_checksum")
    if _is_url(value):
        return str(value)
    digest = str(value).strip().lower()
    if len(digest) not in _ALGORITHMS or not re.fullmatch("[0-9a-f]+", digest):
        raise ValueError(
            "An image at a URL needs instance_info.image_checksum: "
            "its SHA-256 or SHA-512 in hex, or the URL of a file of those. MD5 is not accepted."
        )
    named = instance_info.get("image_os_hash_algo") if instance_info.get("image_os_hash_value") else None
    if named and str(named).lower() != _ALGORITHMS[len(digest)]:
        raise ValueError(
            f"instance_info.image_os_hash_algo is {fields.quoted(named)}, "
            f"and its value has the length of {_ALGORITHMS[len(digest)]}."
        )
    return digest


def _is_url(value: object) -> bool:
    return isinstance(value, str) and value.startswith(_WEB) and "@" not in urlsplit(value).netloc


def _is_packed(text: str) -> bool:
    try:
        return base64.b64decode(text).startswith(_GZIP)
    except (binascii.Error, ValueError):
        return False
