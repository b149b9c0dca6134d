from cloudsite.local.management.commands import up


class Command(up.Command):
    name = "local"
