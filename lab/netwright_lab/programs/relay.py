"""Runs in the management node, and joins a Unix socket for each switch to that switch's SSH port.

A client writes `NAME ADDRESS` to the socket `control`, and is answered once the socket NAME listens.
"""

import asyncio
import contextlib
import functools
import sys
from pathlib import Path

CONNECT_TIMEOUT = 15


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def _join(address: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        far = await asyncio.wait_for(asyncio.open_connection(address, 22), CONNECT_TIMEOUT)
        await asyncio.gather(_copy(reader, far[1]), _copy(far[0], writer))


async def serve(folder: Path) -> asyncio.Server:
    servers: dict[str, asyncio.Server] = {}

    async def add(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            name, address = (await reader.readline()).decode().split()
            if name not in servers:
                join = functools.partial(_join, address)
                servers[name] = await asyncio.start_unix_server(join, folder / name)
            writer.write(b"ok\n")
            await writer.drain()

    return await asyncio.start_unix_server(add, folder / "control")


async def _main(folder: Path) -> None:
    await (await serve(folder)).serve_forever()


if __name__ == "__main__":
    asyncio.run(_main(Path(sys.argv[1])))
