"""Move one console's bytes between a WebSocket and a guest.

Each direction waits for its receiver before it reads more, so a slow side fills no buffer here.
"""

import asyncio
import socket

from websockets.asyncio.server import ServerConnection

from cloudsite.core.errors import BadRequest

CHUNK = 64 * 1024
GREETING_SECONDS = 30
_VERSION_3, _VERSION_7, _VERSION_8 = b"RFB 003.003\n", b"RFB 003.007\n", b"RFB 003.008\n"
_NO_SECURITY = b"\x01"


class Relay:
    def __init__(self, client: ServerConnection, guest: socket.socket) -> None:
        guest.setblocking(False)
        self._client = client
        self._guest = guest
        self._unsent = b""

    async def greet_viewer(self) -> None:
        """RFB's handshake. The token stood for a password, and the driver has given the host its own."""
        try:
            async with asyncio.timeout(GREETING_SECONDS):
                await self._client.send(_VERSION_8)
                version = await self._take(len(_VERSION_8))
                if version == _VERSION_3:
                    return await self._client.send(_NO_SECURITY.rjust(4, b"\0"))
                if version not in (_VERSION_7, _VERSION_8):
                    raise BadRequest("This console speaks RFB 3.3, 3.7 and 3.8.")
                await self._client.send(b"\x01" + _NO_SECURITY)
                if await self._take(1) != _NO_SECURITY:
                    raise BadRequest("This console offers only the security type None.")
                if version == _VERSION_8:
                    await self._client.send(bytes(4))
        except TimeoutError:
            raise BadRequest("The viewer did not finish RFB's handshake.") from None

    async def to_client(self) -> None:
        """Returns when the guest's side closes."""
        while data := await asyncio.get_running_loop().sock_recv(self._guest, CHUNK):
            await self._client.send(data)
            await asyncio.sleep(0)  # Neither call yields while it has data, and a busy guest always does.

    async def to_guest(self) -> None:
        data = self._unsent
        while True:
            await asyncio.get_running_loop().sock_sendall(self._guest, data)
            data = await self._client.recv(decode=False)

    async def _take(self, count: int) -> bytes:
        while len(self._unsent) < count:
            self._unsent += await self._client.recv(decode=False)
        taken, self._unsent = self._unsent[:count], self._unsent[count:]
        return taken
