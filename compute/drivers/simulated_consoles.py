"""A simulated guest's screen and serial port. Each shows a greeting and echoes what is typed.

The screen speaks RFB (RFC 6143) from ClientInit on, in the raw encoding and any true-colour format.
"""

import socket
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import NamedTuple

COLUMNS, ROWS = 40, 12
_DOT = 2
_CELL_WIDTH, _CELL_HEIGHT = 4 * _DOT, 7 * _DOT
WIDTH, HEIGHT = COLUMNS * _CELL_WIDTH, ROWS * _CELL_HEIGHT

_RETURN, _BACKSPACE = 0xFF0D, 0xFF08
_LONGEST_CLIPBOARD = 2**20
_SHAPES = """
    A25755 B65656 C34443 D65556 E74647 F74644 G34553 H55755 I72227 J11152 K55655 L44447 M57755 N65555 O25552
    P65644 Q25563 R65655 S34216 T72222 U55557 V55552 W55775 X55255 Y55222 Z71247 075557 126227 261247 361216
    455711 574616 634757 771222 875757 975716 .00002 ,00024 :02020 -00700 _00007 /11244 !22202 ?61202 >42124
"""
_FONT = {" ": "00000"} | {shape[0]: shape[1:] for shape in _SHAPES.split()}
"""Five rows to a character, each an octal digit whose bits are three dots."""


class _Message(IntEnum):
    PIXEL_FORMAT = 0
    ENCODINGS = 2
    UPDATE_REQUEST = 3
    KEY = 4
    POINTER = 5
    CLIPBOARD = 6


class _PixelFormat(NamedTuple):
    bits: int = 32
    depth: int = 24
    big_endian: bool = False
    true_colour: bool = True
    red_max: int = 255
    green_max: int = 255
    blue_max: int = 255
    red_shift: int = 16
    green_shift: int = 8
    blue_shift: int = 0

    def green(self) -> bytes:
        value: int = (self.green_max << self.green_shift) % 2**self.bits
        return value.to_bytes(self.bits // 8, "big" if self.big_endian else "little")


_FORMAT_LAYOUT = "BB??HHHBBB3x"


def screen(hostname: str) -> socket.socket:
    return _served_by(lambda client: _Screen(client, hostname).serve())


def serial(hostname: str) -> socket.socket:
    return _served_by(partial(_echo, hostname))


def _served_by(serve: Callable[[socket.socket], None]) -> socket.socket:
    ours, theirs = socket.socketpair()

    def run() -> None:
        with ours, suppress(OSError):
            serve(ours)

    threading.Thread(target=run, name="simulated-console", daemon=True).start()
    return theirs


def _greeting(hostname: str) -> list[str]:
    return [f"{hostname} is simulated.", "It only echoes what you type.", ""]


def _echo(hostname: str, client: socket.socket) -> None:
    client.sendall("\r\n".join(_greeting(hostname)).encode())
    while typed := client.recv(4096):
        client.sendall(typed.replace(b"\r", b"\r\n").replace(b"\x7f", b"\b \b"))


class _Screen:
    def __init__(self, client: socket.socket, hostname: str) -> None:
        self._client = client
        self._name = hostname.encode()
        self._lines = [line[:COLUMNS] for line in _greeting(hostname)]
        self._format = _PixelFormat()
        self._shown: dict[int, str] = {}
        """What the client has in each row."""
        self._update_wanted = False

    def serve(self) -> None:
        self._read("B")
        init = struct.pack(f"!HH{_FORMAT_LAYOUT}I", WIDTH, HEIGHT, *self._format, len(self._name))
        self._client.sendall(init + self._name)
        while self._handle(*self._read("B")):
            if self._update_wanted:
                self._send_changes()

    def _handle(self, message: int) -> bool:
        """False for what it cannot follow, which ends the session."""
        match message:
            case _Message.PIXEL_FORMAT:
                self._format = _PixelFormat._make(self._read(f"3x{_FORMAT_LAYOUT}"))
                return self._format.true_colour and self._format.bits in (8, 16, 32)
            case _Message.ENCODINGS:
                self._read(f"{4 * self._read('xH')[0]}x")
            case _Message.UPDATE_REQUEST:
                self._update_wanted = True
                if not self._read("?8x")[0]:  # Not incremental.
                    self._shown.clear()
            case _Message.KEY:
                is_down, key = self._read("?2xI")
                if is_down:
                    self._type(key)
            case _Message.POINTER:
                self._read("5x")
            case _Message.CLIPBOARD if (length := self._read("3xI")[0]) <= _LONGEST_CLIPBOARD:
                self._read(f"{length}x")
            case _:
                return False
        return True

    def _type(self, key: int) -> None:
        if key == _BACKSPACE:
            self._lines[-1] = self._lines[-1][:-1]
        elif ord(" ") <= key <= ord("~"):
            self._lines[-1] += chr(key)
        if key == _RETURN or len(self._lines[-1]) == COLUMNS:
            self._lines = [*self._lines, ""][-ROWS:]

    def _send_changes(self) -> None:
        lines = [*self._lines[:-1], f"{self._lines[-1]}_", *[""] * (ROWS - len(self._lines))]
        changed = {row: text for row, text in enumerate(lines) if self._shown.get(row) != text}
        if changed:
            rectangles = (
                struct.pack("!HHHHi", 0, row * _CELL_HEIGHT, WIDTH, _CELL_HEIGHT, 0) + self._draw(text)
                for row, text in changed.items()
            )
            self._client.sendall(struct.pack("!BxH", 0, len(changed)) + b"".join(rectangles))
            self._shown |= changed
            self._update_wanted = False

    def _draw(self, text: str) -> bytes:
        lit = self._format.green() * _DOT
        dark = bytes(len(lit))
        dots = {str(n): b"".join(lit if n & bit else dark for bit in (0, 4, 2, 1)) for n in range(8)}
        shapes = [f"0{_FONT.get(each, _FONT['?'])}0" for each in text.upper().ljust(COLUMNS)]
        return b"".join(b"".join(dots[digit] for digit in row) * _DOT for row in zip(*shapes, strict=True))

    def _read(self, layout: str) -> tuple[int, ...]:
        size = struct.calcsize(f"!{layout}")
        data = self._client.recv(size, socket.MSG_WAITALL) if size else b""
        if len(data) < size:
            raise ConnectionResetError
        return struct.unpack(f"!{layout}", data)
