"""Audit the cloud while it is being hurt. Even then there must be nothing to find."""

from tests.chaos.jobs import Job

AUDIT = "/cloudsite/v1/audit"
SURVEYED = ("guest_stray", "power_wrong")
"""Hypervisors have no fence against a worker that wakes late. The next survey mends what it did."""


class Audits(Job):
    pause = 2.0

    def act(self):
        for finding in self.send("audit", "GET", AUDIT).body.get("audit", {}).get("findings", ()):
            said = f"Under load, the audit found {finding['kind']} {finding['subject']}: {finding['problem']}"
            if finding["kind"] not in SURVEYED and said not in self.violations:
                self.violations.append(said)
