"""Configure and run Tempest against a live cloud. A suite's requirements include tempest-requirements.txt."""

import configparser
import csv
import io
import os
import subprocess
from collections import Counter
from pathlib import Path

SERVICES = ("nova", "glance", "neutron", "cinder", "swift", "horizon")


def narrowed(include_list, arguments, folder):
    """The include list, or a copy that selects only the tests that also match the first argument."""
    if not arguments:
        return include_list
    copy = Path(folder) / include_list.name
    lines = include_list.read_text().splitlines()
    copy.write_text("".join(f"(?=.*({arguments[0]})){line}\n" for line in lines))
    return copy


class Tempest:
    """`Tempest(cloud, folder, {"baremetal": {...}}).run(pattern, at_least=160)`

    `settings` are sections of tempest.conf, laid over those that log in. No service is available
    unless they say so. `enter` is a command that runs another in the network namespace meant for Tempest.
    """

    def __init__(self, cloud, folder, settings, *, enter=()):
        self.cloud, self.enter = cloud, enter
        self.bin = Path(os.environ["CONFORMANCE_VENV"]) / "bin"
        self.folder = Path(folder) / "tempest"
        self.folder.mkdir()
        config = configparser.ConfigParser(interpolation=None)
        config.read_dict(self._login(cloud))
        config.read_dict(settings)
        with (self.folder / "tempest.conf").open("w") as file:
            config.write(file)
        self.env = {
            **cloud.env,
            "PYTHON": str(self.bin / "python"),
            "TEMPEST_CONFIG_DIR": str(self.folder),
            "TEMPEST_CONFIG": "tempest.conf",
        }
        where = "import os, tempest; print(os.path.dirname(tempest.__file__))"
        package = Path(self._call("python", "-c", where).stdout.decode().strip())
        (self.folder / ".stestr.conf").write_text(
            f"[DEFAULT]\ntest_path={package / 'test_discover'}\ntop_dir={package.parent}\n"
            "group_regex=([^\\.]*\\.)*\n"
        )
        self._call("stestr", "init")

    def run(self, *selection, at_least=1, concurrency=2):
        """Run what `stestr run` selects with these arguments. Returns an exit status."""
        command = [*self.enter, self.bin / "stestr", "run", f"--concurrency={concurrency}", *selection]
        status = subprocess.run(command, cwd=self.folder, env=self.env, check=False).returncode
        passed = Counter(self.outcomes().values())["success"]
        if passed < at_least:
            print(f"Only {passed} tests passed, and at least {at_least} must.")
        return int(bool(status) or passed < at_least)

    def outcomes(self):
        """Each test of the last run, as "success", "failure", "error" or "skip"."""
        stream = self._call("stestr", "last", "--subunit").stdout
        table = self._call("subunit2csv", "--no-passthrough", input=stream).stdout.decode()
        return {row["test"].partition("[")[0]: row["status"] for row in csv.DictReader(io.StringIO(table))}

    def print_logs(self):
        for log in sorted(self.cloud.folder.logs.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-5000:]}")

    def _call(self, program, *arguments, **options):
        command = [*self.enter, self.bin / program, *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, check=False, **options
        )

    def _login(self, cloud):
        return {
            "DEFAULT": {"log_dir": self.folder, "log_file": "tempest.log"},
            "oslo_concurrency": {"lock_path": self.folder / "locks"},
            "auth": {
                "use_dynamic_credentials": True,
                "create_isolated_networks": False,
                "admin_username": "admin",
                "admin_password": cloud.admin.password,
                "admin_project_name": "admin",
                "admin_domain_name": "Default",
            },
            "identity": {"uri_v3": f"{cloud.url}/identity/v3", "auth_version": "v3", "region": "RegionOne"},
            "service_available": dict.fromkeys(SERVICES, False),
        }


def explained(listing):
    """A file in which each comment is the reason for the patterns under it, as (pattern, reason) pairs."""
    pairs, reason = [], ""
    for line in filter(None, listing.read_text().splitlines()):
        if line.startswith("#"):
            reason = line.removeprefix("# ")
        else:
            pairs.append((line, reason))
    return pairs
