"""Runs in schemathesis's virtualenv. Reads one job a line, sends its requests, and writes a line when done.

A job has an OpenAPI document of one operation, and one request that is known to succeed. What schemathesis
generates is often laid over that request, since a random id or image would get no further than a 404.
"""

import json
import random
import sys
from contextlib import suppress

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.core.control import SkipTest

session = requests.Session()
session.trust_env = False


def blend(valid, generated, chance):
    """The valid body, with some of its fields replaced and some added."""
    if not (isinstance(valid, dict) and isinstance(generated, dict)):
        return generated
    taken = [key for key in generated if chance.random() < 0.4] or list(generated)[:1]
    return valid | {key: blend(valid.get(key), generated[key], chance) for key in taken}


def fuzz(job, operation, mode):
    chance = random.Random(f"{job['seed']} {mode}")

    @seed(f"{job['seed']} {mode}")
    @settings(
        max_examples=job["examples"],
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(mode))
    def send(case):
        headers = dict(job["credentials"])
        if chance.random() < 0.9:
            case.path_parameters = {**case.path_parameters, **job["ids"]}
        if chance.random() < 0.6:
            headers |= job["headers"]
            case.query = job["query"] | dict(list((case.query or {}).items())[:2])
            if job["body"] is not None:
                case.body, case.media_type = blend(job["body"], case.body, chance), "application/json"
        try:
            case.call(job["url"], session, headers, allow_redirects=False, timeout=60)
        except (requests.exceptions.InvalidHeader, UnicodeError):
            return  # HTTP cannot carry it.

    send()


for line in sys.stdin:
    job = json.loads(line)
    operation = schemathesis.openapi.from_dict(job["document"])[job["template"]][job["method"]]
    fuzz(job, operation, GenerationMode.POSITIVE)
    with suppress(Unsatisfiable, SkipTest):  # The route takes nothing that could be invalid.
        fuzz(job, operation, GenerationMode.NEGATIVE)
    print("done", flush=True)
