from compute.commands import drains, failures, hosts
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Add, list, drain, restore and remove hypervisor hosts, and show their migration queues."
    groups = (hosts.declare, drains.declare, failures.declare)
