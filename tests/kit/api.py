"""An HTTP client for the in-process cloud. Requests pass through the whole Django stack."""

import json as jsonlib

from django.test import Client


class Api:
    """`Api(token).under("/compute/v2.1").at("compute 2.69").get("/servers", status=200).json()`"""

    def __init__(self, token=None, prefix="", headers=None):
        self.token = token
        self.prefix = prefix
        self.headers = headers or {}
        self._client = Client()

    def under(self, prefix):
        return Api(self.token, prefix, self.headers)

    def at(self, version):
        return Api(self.token, self.prefix, {**self.headers, "OpenStack-API-Version": version})

    def request(self, method, path, json=None, *, status=None, data=None, headers=None):
        """Send `json`, or raw `data`. Fails unless the answer has the `status` given, if one is."""
        headers = {**({"X-Auth-Token": self.token} if self.token else {}), **self.headers, **(headers or {})}
        response = self._client.generic(
            method,
            self.prefix + path,
            jsonlib.dumps(json) if json is not None else data or b"",
            headers.pop("Content-Type", "application/json"),
            headers=headers,
        )
        if status is not None and response.status_code != status:
            said = "a stream" if response.streaming else response.content.decode(errors="replace")[:2000]
            raise AssertionError(f"{method} {path} gave {response.status_code}, not {status}: {said}")
        return response

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json, **options)

    def put(self, path, json=None, **options):
        return self.request("PUT", path, json, **options)

    def patch(self, path, json=None, **options):
        return self.request("PATCH", path, json, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)
