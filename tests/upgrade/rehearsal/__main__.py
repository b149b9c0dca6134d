import sys
import tempfile
import time
from pathlib import Path

from tests.upgrade.rehearsal import releases, scenarios, stopped

SCENARIOS = {"rolling": scenarios.rolling, "cell-down": scenarios.cell_down, "embedded": stopped.embedded}


def main(names):
    if unknown := set(names) - SCENARIOS.keys():
        sys.exit(f"There is no scenario {unknown.pop()}. Choose from: {', '.join(SCENARIOS)}.")
    old = releases.previous()
    for name in names or SCENARIOS:
        print(f"\n{name}: {SCENARIOS[name].__doc__}", flush=True)
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as directory:
            try:
                SCENARIOS[name](Path(directory) / "cloud", old, releases.CURRENT)
            except BaseException:
                for log in sorted(Path(directory).glob("cloud/**/logs/*.log")):
                    print(f"--- {log.relative_to(directory)}\n{log.read_text()[-3000:]}", file=sys.stderr)
                raise
        print(f"  Passed in {time.monotonic() - started:.0f} s.")


main(sys.argv[1:])
