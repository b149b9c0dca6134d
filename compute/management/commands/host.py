from compute.commands import drains, hosts
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Add, list, drain and remove hypervisor hosts, and show their migration queues."
    groups = (hosts.declare, drains.declare)
