"""A TCP relay in front of a Redis, which can lose a reply."""

import asyncio


class Relay:
    def __init__(self, server):
        self._target = server.port
        #: Set to a function, it is called in place of passing on the next script's reply, and the line is cut.
        self.instead_of_reply = None
        self.lost = 0

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"redis://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _serve(self, client_reader, client_writer):
        redis_reader, redis_writer = await asyncio.open_connection("127.0.0.1", self._target)
        latest = b""

        async def forward():
            nonlocal latest
            while latest := await client_reader.read(1 << 20):
                redis_writer.write(latest)
            redis_writer.close()

        forwarding = asyncio.create_task(forward())
        try:
            while reply := await redis_reader.read(1 << 20):
                if self.instead_of_reply and b"EVALSHA" in latest:
                    action, self.instead_of_reply = self.instead_of_reply, None
                    self.lost += 1
                    await action()
                    return
                client_writer.write(reply)
        finally:
            forwarding.cancel()
            client_writer.close()
            redis_writer.close()
