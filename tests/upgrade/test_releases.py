"""This release, judged against the manifest of the one before."""

from functools import partial

import pytest

from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.http import Version
from migrations_plan import guard, manifests, retirements

PREVIOUS = manifests.load(RELEASE - 1)


def test_every_migration_is_safe_beside_the_previous_release(on_both_vendors):
    objections = on_both_vendors(partial(guard.review_since, PREVIOUS))
    assert not objections, "\n".join(map(str, objections))


def test_the_committed_manifest_is_this_codes():
    path = manifests.path(RELEASE)
    assert path.read_text() == manifests.of_this_code().text(), "Run scripts/regenerate."


@pytest.mark.parametrize("release", range(1, RELEASE))
def test_work_that_any_earlier_release_started_can_be_finished(release):
    """A stopped cloud comes here from any of them, with its work still open."""
    ours = manifests.of_this_code().kinds
    lost = [
        (kind, step)
        for kind, steps in manifests.load(release).kinds.items()
        for step in steps
        if step not in ours.get(kind, ())
    ]
    assert lost == []


def test_no_microversion_is_taken_back():
    ours = manifests.of_this_code().api_maxima
    assert all(Version.parse(ours[name]) >= Version.parse(old) for name, old in PREVIOUS.api_maxima.items())


def test_a_column_leaves_the_models_in_the_release_after_it_is_retired_and_at_no_other_time():
    def columns(manifest):
        return {(table, column) for table, names in manifest.columns.items() for column in names}

    def retired_by(release):
        return {
            (each.table, column)
            for each in retirements.declared()
            for column in each.columns or PREVIOUS.columns.get(each.table, ())
            if each.release <= release
        }

    ours = columns(manifests.of_this_code())
    assert columns(PREVIOUS) - ours <= retired_by(RELEASE - 1)
    assert not ours & retired_by(RELEASE - 1)
