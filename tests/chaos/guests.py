"""No guest runs twice, and no volume has two writers, at any moment of the run.

Looking now and then would miss a short overlap. So triggers in each cell write down every change to a
simulated guest and to a host's power, in the change's own transaction. The cells share the machine's clock,
and their journals are replayed as one, since a volume can go from one cell's server to another's.
"""

from compute.states import Power
from compute.store.simulated_faults import NO_POWER

JOURNAL = """
CREATE TABLE chaos_journal (id bigserial, at timestamptz DEFAULT clock_timestamp(), old jsonb, new jsonb);
CREATE FUNCTION chaos_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO chaos_journal (old, new) VALUES (to_jsonb(OLD), to_jsonb(NEW));
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER chaos AFTER INSERT OR UPDATE OR DELETE ON compute_simulatedguest
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION chaos_note();
CREATE CONSTRAINT TRIGGER chaos AFTER INSERT OR DELETE ON compute_simulatedfault
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION chaos_note();
INSERT INTO chaos_journal (new) SELECT to_jsonb(guest) FROM compute_simulatedguest guest;
"""
CHANGES = "SELECT at, old, new FROM chaos_journal ORDER BY id"


def overlaps(changes):
    """A sentence for each overlap, from the `CHANGES` of every cell."""
    running, cuts, found = {}, set(), {}
    for at, old, new in sorted(changes, key=lambda change: change[0]):
        row = new or old
        host = row["host"]
        if "call" in row:
            if row["call"] == NO_POWER:
                (cuts.add if new else cuts.discard)((host, row["id"]))
                running = {key: guest for key, guest in running.items() if guest["host"] != host}
            continue
        if old:
            running.pop((old["host"], old["uuid"]), None)
        # A call that was under way when the power went can still write its row.
        if new and _is_alive(new) and not any(off == host for off, _ in cuts):
            for other in running.values():
                for overlap in _between(new, other):
                    found.setdefault(overlap, at)
            running[host, new["uuid"]] = new
    return [f"{overlap}, at {at:%H:%M:%S.%f}." for overlap, at in found.items()]


def _is_alive(guest):
    """A paused guest may go on at any moment, unless it is the half that a post-copy has left behind."""
    return guest["power"] == Power.RUNNING or (guest["power"] == Power.PAUSED and not guest["post_copy"])


def _between(one, other):
    where = f"on {other['host']} and {one['host']}"
    if one["uuid"] == other["uuid"]:
        yield f"Server {one['uuid']} ran twice, {where}"
    for volume in sorted(_written(one) & _written(other)):
        yield f"Volume {volume} had two writers, servers {other['uuid']} and {one['uuid']} {where}"


def _written(guest):
    return {disk["id"] for disk in (guest["volumes"] or {}).values() if disk and not disk["read_only"]}
