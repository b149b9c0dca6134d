"""The table of results, and the ratios that it must show."""

from __future__ import annotations

from dataclasses import dataclass, field

# How many times faster than the peer each row must be. Any other row must be no slower.
AT_LEAST = {
    "flat: candidates limit=1000": 20,
    "flat: candidates limit=1000, after a claim": 20,
    "flat: candidates limit=10": 50,
    "flat: candidates traits+member_of": 10,
    "flat: list providers": 5,
    "flat: project usages": 3,
    "nested: granular": 10,
    "nested: same_subtree": 10,
    "wide: 8 of 8 devices": 30,
    "claims: spread over 50 hosts": 8,
    "claims: one host": 8,
}


@dataclass
class Row:
    """One line of the report. Dictionaries are keyed by server name."""

    name: str
    unit: str
    medians: dict[str, float | None] = field(default_factory=dict)  # None: no answer in time
    notes: dict[str, str] = field(default_factory=dict)
    check: str = ""
    problems: list[str] = field(default_factory=list)

    def ratio(self) -> float | None:
        target, peer = self.medians.get("target"), self.medians.get("peer")
        if not target or not peer:
            return None
        return peer / target if self.unit == "ms" else target / peer

    def judge(self) -> None:
        ratio, floor = self.ratio(), AT_LEAST.get(self.name, 1)
        if ratio is not None and ratio < floor:
            self.problems.append(f"below {floor}x")
        elif self.medians.get("peer") and not self.medians["target"]:
            self.problems.append("only the peer answered")


def table(rows: list[Row], names: list[str]) -> str:
    lines = [["workload", *names, *(["ratio"] if "peer" in names else []), "check", "notes"]]
    for row in rows:
        medians = [row.medians.get(name) for name in names]
        cells = ["-" if median is None else f"{median:.1f} {row.unit}" for median in medians]
        if "peer" in names:
            cells.append(f"{ratio:.2f}x" if (ratio := row.ratio()) else "-")
        check = "FAIL " + "; ".join(dict.fromkeys(row.problems)) if row.problems else row.check
        notes = " | ".join(dict.fromkeys(row.notes[name] for name in names if name in row.notes))
        lines.append([row.name, *cells, check, notes])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
