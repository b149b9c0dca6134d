"""The volume API, as the tests call it."""

from tests.kit.operations import run_operations
from tests.kit.volumes import cinder


class Cinder:
    """One person's client. Each call that is accepted also runs the work that it starts."""

    def __init__(self, person, version="3.45"):
        self.api = cinder(person, version)

    def send(self, method, path, body=None, *, status, run=True, **options):
        """What is under the answer's first key."""
        response = self.api.request(method, path, body, status=status, **options)
        if run and status == 202:
            run_operations()
        return next(iter(response.json().values())) if response.content else None

    def get(self, path, status=200):
        return self.send("GET", path, status=status)

    def create(self, *, status=202, run=True, **fields):
        """Its id, or the refusal's message."""
        made = self.send("POST", "/volumes", {"volume": {"size": 1, **fields}}, status=status, run=run)
        return made.get("id") or made["message"]

    def snapshot(self, volume, *, status=202, **fields):
        made = self.send("POST", "/snapshots", {"snapshot": {"volume_id": volume, **fields}}, status=status)
        return made.get("id") or made["message"]

    def create_type(self, name, *, status=200, **fields):
        made = self.send("POST", "/types", {"volume_type": {"name": name, **fields}}, status=status)
        return made.get("id") or made["message"]

    def show(self, volume):
        return self.get(f"/volumes/{volume}")

    def status(self, volume):
        return self.show(volume)["status"]

    def act(self, subject, name, *, status=202, run=True, of="volumes", **arguments):
        return self.send("POST", f"/{of}/{subject}/action", {name: arguments}, status=status, run=run)

    def delete(self, path, status=202):
        return self.send("DELETE", path, status=status)

    def names(self, query, of="volumes"):
        return [each["name"] for each in self.get(f"/{of}?{query}")]
