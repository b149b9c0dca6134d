"""The base of the load: a thread that sends requests, remembers the answers, and later checks them.

A request ends in one of three ways. Acknowledged, it must take effect or end in a visible error. Refused
with a 4xx, it must leave nothing. With a 5xx or no answer it is unknown, and may do either.
"""

import random
import re
import threading
from collections import Counter
from dataclasses import dataclass, field

import requests

PATIENCE = 20
_OUTAGE = re.compile(r"Cell \S+ is down|The control database")


@dataclass(frozen=True)
class Answer:
    status: int | None = None
    body: dict = field(default_factory=dict)
    request_id: str | None = None

    @property
    def acknowledged(self):
        return self.status is not None and self.status < 300

    @property
    def unknown(self):
        return self.status is None or self.status >= 500


class Job:
    pause = 0.25

    def __init__(self, client, seed):
        self.client = client
        self.chance = random.Random(seed)
        self.tally = Counter()
        self.violations = []
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)

    def act(self):
        """Do one thing."""

    def finish(self):
        """With the faults over and its thread ended, do what the cloud cannot come to rest without."""

    def check(self):
        """With the cloud whole and at rest, yield a sentence for each promise that it has broken."""
        return ()

    def start(self):
        self._thread.start()

    def stop(self):
        self._stopping.set()

    def join(self):
        self._thread.join()

    def send(self, verb, method, path, *, client=None, refusals=(), excuse=None, **options):
        """`refusals` are the 4xx that it may get, and so is an answer with the words of `excuse`.

        A 5xx must name a database that is down.
        """
        try:
            response = (client or self.client).request(method, path, timeout=PATIENCE, **options)
            body = response.json() if response.content else {}
        except requests.RequestException:
            answer = Answer()
        else:
            answer = Answer(response.status_code, body, response.headers.get("X-OpenStack-Request-ID"))
            excused = _OUTAGE.search(response.text) if answer.unknown else answer.status in refusals
            if not (answer.acknowledged or excused or (excuse and excuse in response.text)):
                self.violations.append(f"{method} {path} gave {answer.status} {body} ({answer.request_id})")
        outcome = "acknowledged" if answer.acknowledged else "unknown" if answer.unknown else "refused"
        self.tally[verb, outcome] += 1
        return answer

    def _repeat(self):
        while not self._stopping.wait(self.chance.uniform(0, 2 * self.pause)):
            try:
                self.act()
            except Exception as error:
                self.violations.append(f"{type(self).__name__} broke: {error!r}")
