"""Where Django looks for core's tables. Each is defined beside the code that uses it."""

from cloudsite.core.db.models import Cell
from cloudsite.core.fleet.models import CloudRelease, Process
from cloudsite.core.operations.models import Operation
from cloudsite.core.quotas.models import ProjectLimit
