"""A cloud set up by hand, as docs/operate/deploying.md says: by environment, with no `up`."""

import os
import secrets

from cloudsite.local.processes import Process
from tests.kit.live import BUSY, MANAGE, run


class Site:
    def __init__(self, directory, control_url, **options):
        self.directory = directory
        self.processes = []
        directory.mkdir(exist_ok=True)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CLOUDSITE_")}
        self.env |= BUSY
        self.set(database_url=control_url, secret_key=secrets.token_urlsafe(48), state_dir=directory)
        self.set(**options)

    def set(self, **options):
        self.env |= {f"CLOUDSITE_{name.upper()}": str(value) for name, value in options.items()}

    def manage(self, *arguments, check=True):
        return run([*MANAGE, *arguments], env=self.env, check=check, cwd=self.directory)

    def refusal(self, *arguments):
        ended = self.manage(*arguments, check=False)
        assert ended.returncode != 0 and "Traceback" not in ended.stderr, ended.stdout + ended.stderr
        return ended.stderr

    def start(self, name, *arguments, ready):
        process = Process([*MANAGE, *arguments], log=self.directory / f"{name}.log", env=self.env)
        self.processes.append(process)
        process.wait_until(lambda: ready in process.output, name)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.stop()
