"""The console proxy: one process that carries guests' screens and serial ports to WebSockets.

    server      takes connections, and lets in only a known origin with a token that is in force
    sessions    the open consoles: their limits, how each reaches its guest, and what ends it
    relay       moves one console's bytes
    pages       the noVNC and xterm.js pages, from `static`

It keeps no state that another proxy would need, so any number can run side by side.
"""
