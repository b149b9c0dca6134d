from compute.commands import drains, failures, hosts, recoveries
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Add, list, drain, restore and remove hypervisor hosts, and show their migrations and recoveries."
    groups = (hosts.declare, drains.declare, failures.declare, recoveries.declare)
