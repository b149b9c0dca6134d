"""`manage.py`'s own answers: its version and its list of commands."""

import re
import sys

import pytest

from cloudsite import cli
from cloudsite.core.fleet.release import RELEASE
from cloudsite.core.management.utility import Utility


def printed(capsys, *arguments):
    Utility(["manage.py", *arguments]).execute()
    return capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments", [["--version"], ["version"], ["cell", "--version"], ["up", "--version"]]
)
def test_the_version_is_the_release(arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["manage.py", *arguments])
    monkeypatch.setattr(cli, "collect_less_often", lambda: None)
    cli.main()
    assert capsys.readouterr().out == f"Cloudsite {RELEASE}\n"


def test_help_lists_our_commands_first_each_on_one_line(capsys):
    text = printed(capsys, "help")
    assert text == printed(capsys) == printed(capsys, "--help")
    names = re.findall(r"^  (\S+) +\w.+\.$", text, re.MULTILINE)
    assert names == printed(capsys, "help", "--commands").split()
    assert names.index("cell") < names.index("up") < names.index("check")
    assert not {"flush", "loaddata", "migrate", "runserver", "prepare_local_cloud"} & set(names)
    assert max(map(len, text.splitlines())) <= 110


@pytest.mark.parametrize("name", ["migrate", "migrate-data", "prepare_local_cloud"])
def test_a_command_that_is_not_listed_is_still_found(name, capsys):
    assert printed(capsys, "help", name).startswith(f"usage: manage.py {name}")


def test_djangos_general_options_are_accepted_and_not_shown(capsys):
    assert "--pythonpath" not in printed(capsys, "help", "cell")
    parser = Utility().fetch_command("cell").create_parser("manage.py", "cell")
    assert parser.parse_args(["--no-color", "list"]).no_color
