"""How `manage.py local` talks to a running `up`: one line of JSON each way on a Unix socket.

A socket's path may be only about 100 bytes long, so both ends name it from inside its folder.
"""

import contextlib
import json
import select
import socket
from collections.abc import Callable, Iterator
from pathlib import Path

from cloudsite.local.errors import LocalError, NoSuchPart

Handler = Callable[[str, str], str]
"""Takes an action and a service's name. Returns the text to show, or raises LocalError."""

REQUEST_SECONDS = 2
ANSWER_SECONDS = 180


@contextlib.contextmanager
def listen(path: Path) -> Iterator[socket.socket]:
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with contextlib.chdir(path.parent):
            listener.bind(path.name)
        listener.listen()
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def answer_next(listener: socket.socket, handle: Handler, *, timeout: float) -> None:
    """Answer one request, if one comes in time. A client that breaks off harms only itself."""
    if not select.select([listener], [], [], timeout)[0]:
        return
    client, _ = listener.accept()
    client.settimeout(REQUEST_SECONDS)
    with contextlib.suppress(OSError, ValueError, TypeError), client, client.makefile() as lines:
        action, name = json.loads(lines.readline(1000))
        try:
            answer = {"text": handle(action, name)}
        except NoSuchPart as error:
            answer = {"error": str(error), "unknown": name}
        except LocalError as error:
            answer = {"error": str(error)}
        client.sendall(f"{json.dumps(answer)}\n".encode())


def ask(path: Path, action: str, name: str = "") -> str:
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile() as lines:
        connection.settimeout(ANSWER_SECONDS)
        try:
            with contextlib.chdir(path.parent):
                connection.connect(path.name)
            connection.sendall(f"{json.dumps([action, name])}\n".encode())
            answer = json.loads(lines.readline())
        except (OSError, ValueError) as error:
            raise LocalError(
                f"No cloud is running in {path.parent}. "
                "Start one with `up`, or name its folder in CLOUDSITE_DIR."
            ) from error
    if "error" in answer:
        raise (NoSuchPart if "unknown" in answer else LocalError)(answer["error"])
    return str(answer["text"])
