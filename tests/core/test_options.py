import pytest
from django.core.exceptions import ImproperlyConfigured

from cloudsite.core.db.deadlines import CELL_TIMEOUT
from cloudsite.core.db.scatter import SKIP_DOWN_CELLS
from cloudsite.core.http.bodies import MAX_BODY


@pytest.mark.parametrize(
    ("option", "text", "value"),
    [(CELL_TIMEOUT, "3", 3.0), (SKIP_DOWN_CELLS, "No", False), (MAX_BODY, "9", 9)],
)
def test_an_option_takes_the_type_of_its_default(set_option, option, text, value):
    set_option(option, text)
    assert option.value == value and type(option.value) is type(value)


@pytest.mark.parametrize(
    ("option", "text"), [(CELL_TIMEOUT, "nan"), (SKIP_DOWN_CELLS, "maybe"), (MAX_BODY, "1.5")]
)
def test_a_bad_value_names_its_variable(set_option, option, text):
    set_option(option, text)
    with pytest.raises(ImproperlyConfigured, match=option.variable):
        _ = option.value
