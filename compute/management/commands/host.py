from compute.commands import drains, failures, hosts, recoveries
from compute.commands.group import CommandGroup


class Command(CommandGroup):
    help = "Add, list, drain, restore and remove hosts, and show their recoveries and queues."
    groups = (hosts.declare, drains.declare, failures.declare, recoveries.declare)
