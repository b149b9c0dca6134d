from compute.commands import cells
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Add, move, list, disable, enable and remove cells."
    groups = (cells.declare,)
