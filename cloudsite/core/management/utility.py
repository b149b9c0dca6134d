"""Django's command dispatcher, with a `help` that lists only the commands that suit a cloud."""

from django.core.management import BaseCommand, ManagementUtility, get_commands

# Django's other commands still run when named. They are not listed because they know nothing of cells
# (migrate, dumpdata), destroy or overwrite a cloud's data (flush, loaddata), or have no use here.
DJANGO_COMMANDS = {
    "check": "Check the installation; with --deploy, also the settings for production.",
    "dbshell": "Open the control database in psql or sqlite3.",
    "shell": "Open a Python prompt with the models imported.",
    "makemigrations": "For developers: write the schema migrations for changed models.",
    "sqlmigrate": "For developers: print a migration's SQL for the control database.",
}
# Steps of `up` and `local`, and another name for a listed command.
UNLISTED = {"prepare_local_cloud", "stage_host_outage", "migrate-data"}
# These too still work, but would fill most of each command's --help.
DJANGO_OPTIONS = {"--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"}


def _own_commands() -> list[str]:
    ours = (name for name, app in get_commands().items() if not app.startswith(("django", "rest_framework")))
    return sorted(ours)


class Utility(ManagementUtility):
    def fetch_command(self, subcommand: str) -> BaseCommand:
        command = super().fetch_command(subcommand)
        if subcommand in _own_commands():
            command.suppressed_base_arguments = DJANGO_OPTIONS
        return command

    def main_help_text(self, commands_only: bool = False) -> str:
        if self.settings_exception:
            raise self.settings_exception
        own = {name: self._summary(name) for name in _own_commands() if name not in UNLISTED}
        if commands_only:
            return "\n".join([*own, *DJANGO_COMMANDS])
        width = max(map(len, own))
        lines = [f"Usage: {self.prog_name} COMMAND [options]"]
        for title, summaries in (("Cloudsite's commands", own), ("From Django", DJANGO_COMMANDS)):
            lines += ["", f"{title}:", *(f"  {name:{width}}  {text}" for name, text in summaries.items())]
        lines += [
            "",
            f"Run `{self.prog_name} COMMAND --help` for its options, or `--version` for the release.",
        ]
        return "\n".join(lines)

    def _summary(self, name: str) -> str:
        """The first sentence of the command's help."""
        text = self.fetch_command(name).create_parser(self.prog_name, name).description or ""
        return text.partition(". ")[0].removesuffix(".") + "."
