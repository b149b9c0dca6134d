"""`storage add`, `check`, `list`, `set` and `remove`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from cloudsite.core.errors import BadRequest, Conflict
from cloudsite.core.policy import SYSTEM
from cloudsite.volumes import service as volumes
from compute.actions import storage as actions
from compute.commands.group import Subcommands, as_json, table

_COLUMNS = ("name", "driver", "zone", "state", "status", "volumes", "volume_gb", "free_gb", "total_gb")
_LARGEST_KEYRING = 2**20
_NO_WORKER = "Warning: No worker is running, so this command stood in for one. Check again when they run."


def declare(subcommands: Subcommands) -> None:
    parser = subcommands.add("add", add)
    parser.add_argument("name")
    parser.add_argument("--zone", default="nova", help="Its volumes' availability zone. Default: nova.")
    parser.add_argument("--simulated", action="store_true", help="It holds no data, for simulated hosts.")
    _add_access(parser, with_pool=True)

    subcommands.add("check", check).add_argument("names", nargs="*", metavar="name", help="Default: all.")
    subcommands.add("list", show).add_argument("--json", action="store_true", help="Print JSON.")

    parser = subcommands.add("set", change)
    parser.add_argument("name")
    status = parser.add_mutually_exclusive_group()
    status.add_argument("--disable", action="store_true", help="Take no new volumes, except clones.")
    status.add_argument("--enable", action="store_true")
    parser.add_argument(
        "--fault", choices=[*map(str, volumes.Fault), "none"], help="For a simulated one to act."
    )
    _add_access(parser, with_pool=False)

    parser = subcommands.add("remove", remove)
    parser.add_argument("name")
    parser.add_argument("--lost", action="store_true", help="Its volumes' data is gone for good.")


def add(options: Namespace) -> str:
    """Add a back end, once a worker and a real host have shown that they can use it."""
    access, runner = _access(options), volumes.Runner.best()
    backend, reach = actions.add(SYSTEM, options.name, access, options.zone, runner)
    lines = [f"Back end {backend.name} takes volumes. {_room(backend)}"]
    if volumes.has_own_type(backend):
        lines.append(f"The volume type {backend.name} chooses it.")
    else:
        lines.append(f"Warning: The volume type {backend.name} was there already, and does not choose it.")
    return "\n".join([*lines, *_report(backend, reach), *_about(runner)])


def check(options: Namespace) -> str:
    """Use each back end from a worker and from every real host. It fails if any of them cannot."""
    chosen = [volumes.get_backend(SYSTEM, name) for name in options.names]
    runner, failed = volumes.Runner.best(), False
    lines: list[str] = []
    for backend in chosen or [each for each in volumes.every_backend(SYSTEM) if not each.lost]:
        if problem := volumes.check_backend(SYSTEM, backend, runner):
            lines.append(f"Back end {backend.name} does not work. {problem}")
            failed = True
            continue
        reach = actions.check_hosts(SYSTEM, backend, runner)
        lines += [f"Back end {backend.name} works. {_room(backend)}", *_report(backend, reach)]
        failed = failed or any(reach.problems.values()) or bool(reach.down_cells)
    text = (
        "\n".join([*lines, *_about(runner)]) if lines else "There is no back end. Add one with `storage add`."
    )
    if failed:
        raise Conflict(text)
    return text


def show(options: Namespace) -> str:
    """Show each back end as it was at its last check, with the hosts that do not reach it."""
    usage, checks = volumes.backend_usage(SYSTEM), volumes.host_checks()
    rows, warnings = [], []
    for backend in volumes.every_backend(SYSTEM):
        own = [each for each in checks if each.backend_id == backend.pk and not backend.is_simulated]
        problems = {each.host_name: each.problem for each in own if each.problem}
        count, size = usage.get(backend.name, (0, 0))
        rows.append(
            {
                "name": backend.name,
                "driver": backend.driver,
                "zone": backend.zone,
                "state": "lost" if backend.lost else "down" if backend.problem else "up",
                "status": "disabled" if backend.disabled else "enabled",
                "volumes": count,
                "volume_gb": size,
                "free_gb": backend.free_bytes // volumes.GIB,
                "total_gb": backend.total_bytes // volumes.GIB,
                "settings": backend.settings,
                "problem": backend.problem or None,
                "checked_at": backend.checked_at,
                "hosts": [each.host_name for each in own if not each.problem],
                "host_problems": problems,
            }
        )
        warnings += [f"Warning: {backend.name}: {backend.problem}"] if backend.problem else []
        warnings += [f"Warning: {backend.name}: {host}: {text}" for host, text in problems.items()]
    if options.json:
        return as_json(rows)
    cells = ([row[column] for column in _COLUMNS] for row in rows)
    return "\n".join([table([column.upper() for column in _COLUMNS], cells), *warnings])


def change(options: Namespace) -> str:
    """Give a back end a new key, monitors or path to the same data, or disable or enable it."""
    backend = volumes.get_backend(SYSTEM, options.name)
    lines: list[str] = []
    if options.fault:
        fault = None if options.fault == "none" else volumes.Fault(options.fault)
        volumes.set_backend_fault(SYSTEM, backend, fault)
        lines.append(f"Back end {backend.name} acts {fault or 'well'}.")
    where = {name: getattr(options, name) for name in ("monitors", "user", "directory")}
    if options.keyring is not None or any(value is not None for value in where.values()):
        runner = volumes.Runner.best()
        keyring = None if options.keyring is None else _read(options.keyring)
        volumes.change_access(SYSTEM, backend, runner, keyring=keyring, **where)
        lines.append(f"Back end {backend.name} is changed. Hard-reboot the servers that have its volumes.")
        lines += [*_report(backend, actions.check_hosts(SYSTEM, backend, runner)), *_about(runner)]
    if options.disable or options.enable:
        volumes.set_backend_disabled(SYSTEM, backend, options.disable)
        lines.append(f"Back end {backend.name} is {'disabled' if options.disable else 'enabled'}.")
    if not lines:
        raise BadRequest("Say what to change. See `storage set --help`.")
    return "\n".join(lines)


def remove(options: Namespace) -> str:
    """Remove a back end that has no volumes, or give up one whose data is lost."""
    backend = volumes.get_backend(SYSTEM, options.name)
    removed = f"Back end {backend.name} is removed."
    if options.lost:
        count = volumes.give_up_backend(SYSTEM, backend)
        return (
            f"{removed} It is listed as lost until its volumes ({count}) are deleted." if count else removed
        )
    problem = volumes.remove_backend(SYSTEM, backend, volumes.Runner.best())
    return f"{removed}\nWarning: Cached images may be left on it. {problem}" if problem else removed


def _add_access(parser: ArgumentParser, *, with_pool: bool) -> None:
    parser.add_argument("--directory", metavar="PATH", help="A share, at this path on every worker and host.")
    ceph = parser.add_argument_group("Ceph")
    ceph.add_argument("--monitors", metavar="HOST[:PORT],...", help="Or the mon_host of a ceph.conf.")
    if with_pool:
        ceph.add_argument("--pool")
    ceph.add_argument("--keyring", metavar="FILE", help="A keyring or a bare key. - is standard input.")
    ceph.add_argument("--user", help="Whose key it is, if the file does not settle that.")


def _access(options: Namespace) -> volumes.Access:
    ceph = {name: getattr(options, name) for name in ("monitors", "pool", "keyring")}
    is_ceph = any(value is not None for value in (*ceph.values(), options.user))
    if is_ceph + (options.directory is not None) + options.simulated != 1:
        raise BadRequest(
            "Give one kind: --directory, or Ceph's --monitors, --pool and --keyring, or --simulated."
        )
    if options.simulated:
        return volumes.SimulatedAccess(options.name)
    if not is_ceph:
        return volumes.directory_access(options.directory)
    if missing := [f"--{name}" for name, value in ceph.items() if value is None]:
        raise BadRequest(f"Ceph also needs {' and '.join(missing)}.")
    return volumes.ceph_access(options.monitors, options.pool, options.user, _read(options.keyring))


def _read(path: str) -> bytes:
    """No error repeats the path, which may be the key itself by mistake."""
    try:
        if path == "-":
            return sys.stdin.buffer.read(_LARGEST_KEYRING)
        with Path(path).open("rb") as file:
            return file.read(_LARGEST_KEYRING)
    except OSError as error:
        raise BadRequest(
            f"Cannot read the keyring: {error.strerror}. --keyring takes a file, or - for standard input."
        ) from None


def _room(backend: volumes.Backend) -> str:
    return (
        f"It has {backend.free_bytes / volumes.GIB:.1f} of {backend.total_bytes / volumes.GIB:.1f} GiB free."
    )


def _report(backend: volumes.Backend, reach: actions.Reach) -> Iterator[str]:
    if passed := [host for host, problem in reach.problems.items() if not problem]:
        yield f"These hosts reach it: {', '.join(passed)}."
    yield from (f"Warning: {host}: {problem}" for host, problem in reach.problems.items() if problem)
    yield from (f"Warning: Cell {cell} is down, so its hosts were not checked." for cell in reach.down_cells)
    if not (backend.is_simulated or reach.problems or reach.down_cells):
        yield "Warning: The cloud has no real host yet, and simulated ones cannot use it."


def _about(runner: volumes.Runner) -> list[str]:
    return [] if runner.on_workers else [_NO_WORKER]
