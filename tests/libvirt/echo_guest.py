"""A boot sector that shows each key on its screen, and writes keys and serial input to its serial port."""

READY = ">"
"""What it writes to the serial port when it has started."""

_PROGRAM = bytes.fromhex(
    "b401 b90020 cd10"  # Hide the cursor, whose blinking would change the screen.
    "baf803 b03e ee"  # mov dx, COM1; mov al, READY; out dx, al
    "b401 cd16 740e"  # next: with no key waiting, go to serial
    "30e4 cd16"  # Take the key,
    "baf803 ee"  # write it to COM1,
    "b40e 31db cd10"  # and show it.
    "bafd03 ec a801 7407"  # serial: with no byte waiting, go to idle
    "baf803 ec ee ebdd"  # Echo it, and go to next.
    "fb f4 ebd9"  # idle: sti; hlt; jmp next
)
DISK = (_PROGRAM.ljust(510, b"\0") + b"\x55\xaa").ljust(2**20, b"\0")
