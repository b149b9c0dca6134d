"""One session with an IPMI BMC, through pyghmi, as a program of its own.

pyghmi keeps all of a process's sessions in shared tables, and has no time limit that a caller can set. So
`ipmi_bmc` runs this for each conversation, and it imports nothing of Cloudsite's.

It reads a line of JSON that logs in, and then a line for each call. It answers each with a line, or dies of
SIGALRM when the BMC takes too long, so that no command is sent late.
"""

import json
import signal
import sys
from typing import Any


def main() -> None:
    from pyghmi.ipmi.command import Command

    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    bmc: Any = None
    for line in sys.stdin:
        method, arguments, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            if bmc is None:
                bmc, answer = Command(**arguments), {}
            else:
                answer = getattr(bmc, method)(**arguments)
        except Exception as error:  # It reports a strange answer by whatever its parser raises.
            answer = {"error": str(error) or type(error).__name__}
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps(answer, default=list), flush=True)
    if bmc is not None:  # A BMC has only a few sessions to give.
        signal.alarm(1)
        bmc.ipmi_session.logout()


if __name__ == "__main__":
    main()
