import os
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.urls import get_resolver

from cloudsite.core import configuration
from cloudsite.core.management import CloudCommand, CommandError
from cloudsite.core.options import declared

# The first that matches a module's name gives its options' section.
SECTIONS = {
    "cloudsite.core.configuration": "Every cloud",
    "cloudsite.core.db": "Databases",
    "cloudsite.core.http": "Requests",
    "cloudsite.core.lanes": "Requests that call a host or a BMC",
    "cloudsite.local.serving": "The API server",
    "cloudsite.core": "Processes and their work",
    "cloudsite.monitoring": "Monitoring",
    "cloudsite.identity": "Identity",
    "cloudsite.images": "Images",
    "cloudsite.network": "Networks",
    "cloudsite.volumes": "Volumes",
    "compute": "Compute",
    "placement": "Placement",
    "baremetal": "Bare metal",
    "migrations_plan": "Upgrades",
    "cloudsite.web": "Browser logins",
    "": "Other",
}


class Command(CloudCommand):
    help = "Check the CLOUDSITE_* settings, and show those that are changed. Secrets are not shown."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--reference", action="store_true", help="print every option, as Markdown")

    def handle(self, *args: Any, reference: bool, **options: Any) -> None:
        # Between them, the views, the API server and a worker import every module that has options.
        _ = get_resolver().url_patterns
        import_module("cloudsite.core.operations.runner")
        import_module("cloudsite.local.wsgi_server")
        if reference:
            self.stdout.write(markdown())
            return
        for name, option in sorted(declared.items()):
            if os.environ.get(name) and option.value != option.default:
                self.stdout.write(f"{name}={'***' if option.secret else option.value}")
        configuration.verify()
        for name, near in configuration.misspelt().items():
            raise CommandError(f"{name} is set, and is not an option. Did you mean {near}?")


def markdown() -> str:
    sections = dict.fromkeys(SECTIONS.values(), "")
    for name, option in sorted(declared.items()):
        title = next(title for prefix, title in SECTIONS.items() if option.module.startswith(prefix))
        default = str(option.default).lower() if isinstance(option.default, bool) else option.default
        shown = f"`{default}`" if default != "" else ""
        choices = f" One of {', '.join(f'`{each}`' for each in option.choices)}." if option.choices else ""
        sections[title] += f"| `{name}` | {shown} | {option.help}{choices} |\n"
    heading = "| Variable | Default | Meaning |\n|---|---|---|\n"
    return "\n".join(f"## {title}\n\n{heading}{rows}" for title, rows in sections.items() if rows)
