"""Who has been given which nodes, one at a time or in batches."""

from collections import Counter, defaultdict

from baremetal import policies
from baremetal.actions import allocations as allocation_actions
from baremetal.queries import allocations, nodes
from baremetal.states import AllocationState
from cloudsite.console.dialogs import (
    Dialog,
    Done,
    Item,
    choice,
    dialog,
    listed,
    number,
    text,
)
from cloudsite.console.queries import lists
from cloudsite.console.screens import Context, Visit, panel, plain_page
from cloudsite.console.wording import called, counted

plain_page("allocations", policies.ALLOCATION_LIST_ALL)


@panel("allocations", policies.ALLOCATION_LIST_ALL, every=2)
def allocated(visit: Visit) -> Context:
    shown = visit.paginate(lists.newest_allocations(visit.caller), "allocations", size=10)
    conductors = allocations.conductors_of(shown)
    return {"page": shown, "rows": [(each, conductors.get(str(each.uuid))) for each in shown]}


@panel("batches", policies.ALLOCATION_LIST_ALL, every=2)
def batches(visit: Visit) -> Context:
    shown = visit.paginate(lists.newest_batches(visit.caller), "batches", size=10)
    held = defaultdict(list)
    for batch, _, node, name in allocations.in_batches(visit.caller, [each.uuid for each in shown]):
        held[batch].append((node, name))
    return {
        "page": shown,
        "rows": [(each, held[each.uuid], each.last_error or allocations.awaited(each)) for each in shown],
    }


@dialog("allocate-node", policies.ALLOCATION_CREATE, "Allocate")
class Allocate(Dialog):
    title = "Allocate a node"
    about = "A conductor reserves one free node that has the class and every trait."
    name = text("Name", "For the allocation.", required=False)
    resource_class = choice("Resource class")
    traits = text("Traits", "With commas between, as in CUSTOM_GPU.", required=False, longest=1000)

    def prepare(self) -> None:
        free = _free_by_class(self.visit)
        self.offer("resource_class", ((name, f"{name} · {count} free") for name, count in free.items()))
        self.blocked = "" if free else "No node has a resource class. Enrol or import some first."

    def perform(self) -> str | Done:
        given = self.cleaned_data
        request = allocation_actions.Request(
            resource_class=given["resource_class"],
            traits=listed(given["traits"]),
            name=given["name"] or None,
        )
        return Done(
            f"Asked for a node for {allocation_actions.allocate(self.caller, request)}.", "/allocations"
        )


@dialog("release-allocation", policies.ALLOCATION_CREATE, "Release", danger=True)
class Release(Dialog):
    find = allocations.find
    title = "Release {}?"

    def prepare(self) -> None:
        holds = self.subject.state == AllocationState.ACTIVE
        self.about = (
            f"Node {self.subject.node} can then be given to someone else." if holds else "It holds no node."
        )

    def perform(self) -> str:
        allocation_actions.delete(self.caller, self.subject)
        return f"Released {self.subject}."


@dialog("allocate-batch", policies.ALLOCATION_CREATE, "Allocate a batch")
class AllocateBatch(Allocate):
    title = "Allocate a batch of nodes"
    about = "It gets all of its nodes at once, or none."
    submit = "Allocate"
    count = number("How many", least=1, most=allocation_actions.MAX_NODES, initial=2)
    wait_seconds = number(
        "Seconds to wait", "If too few are free now.", most=allocation_actions.LONGEST_WAIT, initial=0
    )
    spread_by = text("Spread by", "A property of the nodes, such as rack.", required=False)

    def perform(self) -> str:
        given = self.cleaned_data
        request = allocation_actions.BatchRequest(
            resource_class=given["resource_class"],
            traits=listed(given["traits"]),
            name=given["name"] or None,
            count=given["count"],
            spread_by=given["spread_by"] or None,
            wait_seconds=given["wait_seconds"],
        )
        return f"Asked for the batch {called(allocation_actions.allocate_batch(self.caller, request))}."


@dialog("release-batch", policies.ALLOCATION_CREATE, "Release", danger=True)
class ReleaseBatch(Dialog):
    find = allocations.find_batch
    title = "Release the batch {}?"

    def prepare(self) -> None:
        held = allocations.in_batches(self.caller, [self.subject.uuid])
        self.items = [Item(name or str(node), key=node) for _, _, node, name in held]
        self.about = (
            f"Its {counted(len(held), 'node')} can then be given to someone else."
            if held
            else "It holds no node."
        )

    def perform(self) -> str:
        allocation_actions.delete_batch(self.caller, self.subject)
        return f"Released {self.called}."


def _free_by_class(visit: Visit) -> Counter[str]:
    free: Counter[str] = Counter()
    for tally in nodes.tally(visit.caller):
        if tally.resource_class:
            free[tally.resource_class] += tally.free
    return free
