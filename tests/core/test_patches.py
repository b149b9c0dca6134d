"""JSON Patch, where it differs from RFC 6902 or must turn the library's errors into ours."""

import pytest

from cloudsite.core.errors import InvalidField
from cloudsite.core.patches import Change, apply

NODE = {"name": "n1", "extra": {"racks": [1], "a~b": "text"}}


def test_removing_a_whole_field_leaves_it_as_none_and_the_original_as_it_was():
    patched = apply(NODE, [Change("remove", "/name"), Change("add", "/extra/racks/-", 2)])
    assert (patched["name"], patched["extra"]["racks"], NODE["extra"]["racks"]) == (None, [1, 2], [1])


def test_a_stray_tilde_is_taken_literally():
    assert apply(NODE, [Change("remove", "/extra/a~b")])["extra"] == {"racks": [1]}


@pytest.mark.parametrize("op", ["add", "replace", "remove"])
@pytest.mark.parametrize("path", ["/extra/racks/2", "/extra/racks/-/x", "/extra/no/x", "/name/0"])
def test_a_path_that_leads_nowhere_is_invalid(op, path):
    with pytest.raises(InvalidField, match="There is nothing at"):
        apply(NODE, [Change(op, path, 1)])
