"""The table of results, and the ratios that it must show."""

import statistics

# Label, unit, and how many times better than the peer it must be.
METRICS = {
    "list_detail": ("GET /servers/detail, {rows} rows", "ms", 50),
    "list": ("GET /servers, {rows} rows", "ms", 50),
    "show": ("GET /servers/ID", "ms", 12),
    "show_rate": ("GET /servers/ID, {concurrency} clients", "1/s", 12),
    "create": ("POST /servers answered", "ms", 1),
    "boot": ("boot to ACTIVE", "ms", 18),
    "boot_rate": ("boot to ACTIVE, {concurrency} clients", "1/s", 22),
    "delete": ("DELETE answered", "ms", 1),
    "gone": ("delete until 404", "ms", 7),
    "memory": ("idle memory (PSS)", "MiB", 5),
}


def judge(ours, theirs, options):
    """Prints the table from each side's samples, and returns the ratios that fall short."""
    print(f"{'':38}{'Cloudsite (min-max)':>28}{'Nova (min-max)':>28}{'ratio':>9}{'at least':>10}")
    short = []
    for metric, (template, unit, floor) in METRICS.items():
        label = template.format_map(vars(options))
        line = f"{label:34}{unit:>4}{_spread(ours[metric]):>28}"
        if theirs:
            ratio = statistics.median(theirs[metric]) / statistics.median(ours[metric])
            ratio = 1 / ratio if unit == "1/s" else ratio
            line += f"{_spread(theirs[metric]):>28}{ratio:8.1f}x{floor:9}x"
            if ratio < floor:
                short.append(f"{label}: {ratio:.1f}x is below {floor}x.")
        print(line)
    return short


def _spread(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f}-{max(values):.1f})"
