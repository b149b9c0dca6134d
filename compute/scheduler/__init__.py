"""Choose hosts. The scheduler only reads; its caller claims what it chose.

    request = scheduler.request_for(spec, cell=server.cell, avoid=[source.uuid])
    request = scheduler.without(request, scheduler.unfit_to_receive(spec, source.name))
    decision = scheduler.choose(request, scheduler.rules_for(spec))     # Outside any transaction.
    with transaction(CONTROL):
        decision.confirm()
        placement.move(..., destination=decision.choices[0].allocations)

Someone else may get in between the two. Then the transaction ends with one of `LOST_RACE`, and the
caller chooses again.
"""

from compute.scheduler.decisions import LOST_RACE, RACES, Choice, Decision, Rule
from compute.scheduler.networks import unfit_for, unfit_to_receive, why_unfit
from compute.scheduler.pending_claims import PendingClaim
from compute.scheduler.requests import keeping_secure_boot, request_for, without
from compute.scheduler.rules import rules_for
from compute.scheduler.search import choose
from compute.scheduler.volumes import reaching, require_reach
