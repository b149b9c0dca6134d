import io

import pytest
from django.core.management import call_command

from baremetal.store import providers
from tests.baremetal.building import check_claims_and_allocations_agree, ironic


@pytest.fixture
def api(admin):
    """The Bare Metal API at 1.60, as an administrator."""
    return ironic(admin)


@pytest.fixture
def import_file(cloud, tmp_path):
    def run(content, *options):
        (file := tmp_path / "inventory").write_text(content, encoding="utf-8")
        call_command("baremetal", "import", str(file), *options, stdout=(output := io.StringIO()))
        return output.getvalue()

    return run


@pytest.fixture(params=providers.BACK_END.choices)
def either_back_end(request, cloud, set_option):
    set_option(providers.BACK_END, request.param)
    yield
    check_claims_and_allocations_agree()
