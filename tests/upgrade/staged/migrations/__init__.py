"""Each release has the migrations of the folders up to its own."""

from tests.upgrade.staged import STAGE

__path__ = [f"{__path__[0]}/stage{stage}" for stage in range(min(STAGE, 2) + 1)]
