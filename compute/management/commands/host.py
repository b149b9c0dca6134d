from compute.commands import drains, hosts
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Manage the hosts that run servers."
    groups = (hosts.declare, drains.declare)
