import re

import pytest
from jsonschema import Draft202012Validator

from cloudsite.core.http.routes import every_route
from cloudsite.web import openapi
from tests.kit.authorisation import every_scene


@pytest.fixture
def document(anonymous):
    return anonymous.get("/cloudsite/v1/openapi.json", status=200).json()


def operations(document):
    return {(m.upper(), path): each for path, item in document["paths"].items() for m, each in item.items()}


def test_it_describes_every_route_once(document):
    described = operations(document)
    assert described.keys() == {(route.method, route.template) for route in every_route()}
    assert len({each["operationId"] for each in described.values()}) == len(described)


def test_its_parameters_and_schemas_are_well_formed(document):
    for (_, path), operation in operations(document).items():
        in_path = [each["name"] for each in operation["parameters"] if each.get("in") == "path"]
        assert in_path == re.findall(r"\{(\w+)\}", path)
        for each in operation["parameters"]:
            assert "in" in each or each["$ref"].rpartition("/")[2] in document["components"]["parameters"]
        for content in operation.get("requestBody", {}).get("content", {}).values():
            Draft202012Validator.check_schema(content["schema"])


def test_it_asks_for_a_token_just_where_one_is_needed(document):
    described = operations(document)
    for scene in every_scene():
        for case in scene.cases:
            is_open = described[case.method, case.template].get("security") == []
            assert is_open == ("anonymous" in case.allowed), str(case)


def test_an_operation_lists_the_microversions_that_take_its_body(document):
    operation = operations(document)["PUT", "/placement/allocations/{consumer_uuid}"]
    header = document["components"]["parameters"][operation["parameters"][-1]["$ref"].rpartition("/")[2]]
    assert header["schema"]["enum"] == ["placement 1.39", "placement 1.38"]
    assert "consumer_type" in operation["requestBody"]["content"]["application/json"]["schema"]["required"]


def test_no_pattern_has_an_anchor_that_only_python_knows():
    assert r"\Z" not in str(openapi.document())
