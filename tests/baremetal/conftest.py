import io

import pytest
from django.core.management import call_command

from tests.baremetal.building import ironic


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
