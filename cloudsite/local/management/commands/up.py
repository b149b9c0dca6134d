from cloudsite.local.commands import COMMANDS
from cloudsite.local.management.plain import Listed


class Command(Listed):
    plain = COMMANDS["up"]
