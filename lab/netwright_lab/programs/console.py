"""Runs commands in the guest: in there as `serve`, and on the host as `call` or `terminal` for each command.

A connection carries one command, as frames of a kind, a length and data. SSH would do the same, but its
ciphers and its login are slow on an emulated processor, and it lets a command outlive its caller.
"""

import contextlib
import os
import select
import socket
import sys
import termios
import threading
from collections.abc import Iterator

COMMAND, STDIN, STDOUT, STDERR, STATUS = range(5)
READY = "the console is ready"
_CHUNK = 65536


def _send(connection: socket.socket, kind: int, data: bytes) -> None:
    connection.sendall(bytes([kind]) + len(data).to_bytes(4, "big") + data)


def _frames(connection: socket.socket) -> Iterator[tuple[int, bytes]]:
    with contextlib.suppress(OSError), connection.makefile("rb") as stream:
        while len(header := stream.read(5)) == 5:
            yield header[0], stream.read(int.from_bytes(header[1:], "big"))


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


def serve(address: tuple[str, int]) -> None:
    with socket.create_server(address, backlog=1024) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(READY, flush=True)
        while True:
            threading.Thread(target=_run, args=(server.accept()[0],), daemon=True).start()


def _run(connection: socket.socket) -> None:
    import signal
    import subprocess

    frames = _frames(connection)
    size, *command = next(frames)[1].split(b"\0")
    if size:
        feed, terminal = os.openpty()
        rows, columns = map(int, size.split())
        termios.tcsetwinsize(terminal, (rows, columns))
        theirs, outputs = [terminal] * 3, {os.dup(feed): STDOUT}
    else:
        (stdin, feed), (out, stdout), (error, stderr) = os.pipe(), os.pipe(), os.pipe()
        theirs, outputs = [stdin, stdout, stderr], {out: STDOUT, error: STDERR}
    # setsid also reports a program that does not exist, with the usual message and status.
    session = [b"setsid", b"--ctty"] if size else [b"setsid"]
    process = subprocess.Popen([*session, *command], stdin=theirs[0], stdout=theirs[1], stderr=theirs[2])
    for descriptor in set(theirs):
        os.close(descriptor)

    def listen() -> None:
        with contextlib.suppress(OSError), os.fdopen(feed, "wb") as sink:
            while data := next(frames, (STDIN, b""))[1]:
                sink.write(data)
                sink.flush()
        for _ in frames:
            pass
        if process.returncode is None:  # the caller has gone
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    with connection:
        _forward(connection, outputs)
        status = process.wait()
        with contextlib.suppress(OSError):
            _send(connection, STATUS, bytes([status if status >= 0 else 128 - status]))


def _forward(connection: socket.socket, outputs: dict[int, int]) -> None:
    """Until every output is closed."""
    waiting = select.poll()
    for descriptor in outputs:
        waiting.register(descriptor, select.POLLIN)
    while outputs:
        for descriptor, _ in waiting.poll():
            with contextlib.suppress(OSError):  # a terminal ends with an error, and the caller may have gone
                if data := os.read(descriptor, _CHUNK):
                    _send(connection, outputs[descriptor], data)
                    continue
            waiting.unregister(descriptor)
            os.close(descriptor)
            del outputs[descriptor]


def call(address: tuple[str, int], command: list[str], terminal: bool) -> int:
    connection = socket.socket()
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.connect(address)
    size = "{} {}".format(*termios.tcgetwinsize(0)) if terminal else ""
    _send(connection, COMMAND, b"\0".join(map(os.fsencode, [size, *command])))

    def feed() -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, _CHUNK):
                _send(connection, STDIN, data)
        with contextlib.suppress(OSError):
            _send(connection, STDIN, b"")

    threading.Thread(target=feed, daemon=True).start()
    with _raw_terminal() if terminal else contextlib.nullcontext():
        for kind, data in _frames(connection):
            if kind == STATUS:
                return data[0]
            _write(1 if kind == STDOUT else 2, data)
    print("the guest did not finish the command", file=sys.stderr)
    return 255


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    import tty

    settings = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)


if __name__ == "__main__":
    _role, _host, _port, *_command = sys.argv[1:]
    if _role == "serve":
        serve((_host, int(_port)))
    try:
        sys.exit(call((_host, int(_port)), _command, terminal=_role == "terminal"))
    except (KeyboardInterrupt, BrokenPipeError):
        sys.exit(130)
