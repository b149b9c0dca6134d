"""TCP ports on the loopback interface."""

import errno
import socket

from cloudsite.local.errors import LocalError

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """Take a port. Port 0 means any free one."""
    try:
        return socket.create_server((LOOPBACK, port), backlog=2048)
    except OSError as error:
        reason = "is already in use" if error.errno == errno.EADDRINUSE else "is not allowed"
        raise LocalError(f"Port {port} {reason}. Choose another with --port.") from error


def listen_anywhere(preferred: int) -> socket.socket:
    """Take `preferred` if nothing listens there, or else any free port."""
    try:
        return listen(preferred)
    except LocalError:
        return listen(0)


def free_port(preferred: int = 0) -> int:
    with listen_anywhere(preferred) as listener:
        return int(listener.getsockname()[1])
