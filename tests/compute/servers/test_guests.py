import pytest

from compute.drivers.simulator import Simulator
from compute.store import simulated_faults as faults
from tests.kit.compute import act, check_books, record, show


def output(person, server, status=200, **arguments):
    return (
        act(person, server, "os-getConsoleOutput", arguments, status=status, run=False).json().get("output")
    )


def test_the_console_log_can_be_cut_to_its_last_lines(member, boot):
    server = boot(member)
    whole = output(member, server)
    assert f"Server: {server}\n" in whole
    last_two = "\n".join(whole.splitlines()[-2:])
    for length, expected in [(None, whole), (-1, whole), (1000, whole[:-1]), ("2", last_two), (0, "")]:
        assert output(member, server, length=length) == expected


@pytest.mark.parametrize("length", [-2, "many", 1.5, 2**63])
def test_a_bad_length_is_refused(member, boot, length):
    output(member, boot(member), status=400, length=length)


def test_a_guest_cannot_drive_its_readers_terminal(member, boot, monkeypatch):
    monkeypatch.setattr(Simulator, "console_log", lambda *_: "a\x1b[2J\x00\r\n\tb")
    assert output(member, boot(member)) == "a[2J\n\tb"


def test_there_is_no_console_before_the_guest_or_without_its_host(member, boot, hosts):
    server = boot(member)
    faults.inject(hosts[record(server).host], faults.EVERY_CALL, faults.Effect.UNREACHABLE)
    output(member, server, status=503)
    output(member, boot(member, run=False), status=409)


def test_a_suspended_server_keeps_its_claim_until_it_is_resumed(member, boot):
    server = boot(member)
    act(member, server, "resume", status=409)
    act(member, server, "suspend")
    assert show(member, server)["status"] == "SUSPENDED"
    check_books()
    act(member, server, "suspend", status=409)
    act(member, server, "resume")
    assert show(member, server)["status"] == "ACTIVE"
