"""A worker that does the step named by each server's name, and then hangs before it can record that."""

import os
import sys
import threading

import django

from cloudsite import cli


def main():
    from cloudsite.core.operations.execution import Execution
    from compute.models import Server

    record = Execution._record

    def record_unless_doomed(execution, *arguments, **changes):
        operation = execution.operation
        step = "undo" if operation.undoing else operation.step
        if (
            operation.kind == "compute.live_migrate"
            and Server.objects.get(uuid=operation.subject).name == step
        ):
            sys.stdout.write(f"Hanging in {step}.\n")
            sys.stdout.flush()
            threading.Event().wait()
        record(execution, *arguments, **changes)

    Execution._record = record_unless_doomed
    cli.main()


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "cloudsite.settings"
    django.setup()
    main()
