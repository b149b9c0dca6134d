"""Clients that begin a request, or its answer, and then stall."""

import http.client
import socket
from urllib.parse import urlsplit

BYTES = "application/octet-stream"


def stalled(url, sent):
    """A connection that has sent these bytes, and takes in very little until it is read."""
    address = urlsplit(url)
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    connection.settimeout(60)
    connection.connect((address.hostname, address.port))
    connection.sendall(sent)
    return connection


def head(method, path, token="", length=None, kind="application/json", more=()):
    lines = [f"{method} {path} HTTP/1.1", "Host: localhost", f"X-Auth-Token: {token}", *more]
    if length is not None:
        lines += [f"Content-Length: {length}", f"Content-Type: {kind}"]
    return "\r\n".join([*lines, "", ""]).encode()


def answer(connection):
    """The status and body of the next response."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


def new_image(client, data=None):
    """The path of a new image's data."""
    fields = {"name": "slow", "disk_format": "raw", "container_format": "bare"}
    path = client.post("/image/v2/images", json=fields, expect=201).json()["file"]
    if data is not None:
        client.put(f"/image{path}", data=data, headers={"Content-Type": BYTES}, expect=204)
    return f"/image{path}"
