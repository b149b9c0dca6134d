from compute.commands import storage
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Add, check, list, change and remove the storage back ends that hold volumes."
    groups = (storage.declare,)
