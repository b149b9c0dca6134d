"""Monitors and keys, as Ceph prints them and as people save them."""

import base64
import json

import pytest

from cloudsite.core.errors import BadRequest
from cloudsite.volumes.actions.storage_input import monitors, user_and_key

KEY, OTHER = (
    base64.b64encode(b"\x01\0" + bytes(8) + b"\x10\0" + each * 16).decode() for each in (b"\xfb", b"b")
)
KEYRING = f'[client.cloud]\n\tkey = {KEY}\n\tcaps mon = "profile rbd"\n'
SEVERAL = f"[mon.]\nkey = {OTHER}\n[client.admin]\nkey = {OTHER}\n{KEYRING}"


@pytest.mark.parametrize(
    ("content", "user"),
    [
        (KEYRING.encode(), None),
        (KEYRING.replace("\n", "\r\n").encode("utf-16"), "cloud"),
        (KEYRING.encode("utf-8-sig"), "client.cloud"),
        (
            f'exported keyring for client.cloud\n[client.cloud] #\n; key = {OTHER}\nkey="{KEY}"'.encode(),
            None,
        ),
        (SEVERAL.encode(), "cloud"),
        (f"installed auth entries:\n\nosd.0\n\tkey: {OTHER}\nclient.cloud\n\tkey: {KEY}\n".encode(), None),
        (json.dumps([{"entity": "client.cloud", "key": KEY, "caps": {}}]).encode(), None),
        (json.dumps({"auth_dump": [{"entity": "client.cloud", "key": KEY}]}).encode(), None),
        (json.dumps({"key": KEY}).encode(), "cloud"),
        (f" {KEY} \n\n".encode(), "cloud"),
    ],
    ids=range(10),
)
def test_a_key_is_found_in_each_usual_form(content, user):
    assert user_and_key(content, user) == ("cloud", KEY)


@pytest.mark.parametrize(
    ("content", "user", "cause"),
    [
        ("", "cloud", "holds no client's key"),
        ("[global]\nmon host = a", "cloud", "holds no client's key"),
        (KEY, None, "--user"),
        (SEVERAL, None, "keys for admin, cloud"),
        (KEYRING, "nobody", "keys for cloud"),
        (KEYRING.replace(KEY, KEY[:-8]), None, "damaged"),
        (base64.b64encode(KEY.encode()).decode(), "cloud", "encoded twice"),
        (KEYRING + KEYRING.replace(KEY, OTHER), None, "two different keys"),
        (KEY, "cloud\nlog file = x", "The user must be"),
    ],
    ids=range(9),
)
def test_a_file_that_does_not_settle_the_key_is_refused_and_not_repeated(content, user, cause):
    with pytest.raises(BadRequest, match=cause) as refusal:
        user_and_key(content.encode(), user)
    assert KEY[:20] not in refusal.value.message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a.example, b:6789;c c", "a.example:3300 b:6789 c:3300"),
        (
            "2001:db8::1,[2001:db8::2],[2001:db8::3]:6789",
            "[2001:db8::1]:3300 [2001:db8::2]:3300 [2001:db8::3]:6789",
        ),
        ("[v2:a:3300/0,v1:a:6789/0] [v1:b:6789,v2:b:3300],[v2:c:3301/0]", "a:3300 b:3300 c:3301"),
        ("[v2:[2001:db8::1]:3300/0,v1:[2001:db8::1]:6789/0],v1:b:6789", "[2001:db8::1]:3300 b:6789"),
    ],
)
def test_monitors_are_read_as_ceph_conf_has_them(text, expected):
    assert monitors(text) == tuple(expected.split())


@pytest.mark.parametrize(
    "text", ["", " , ", "a:0", "a:65536", "a:b", "-a", "[::g]", "[1.2]", "mon_host = a", "a#b"]
)
def test_what_is_no_monitor_is_refused(text):
    with pytest.raises(BadRequest, match="monitor"):
        monitors(text)
