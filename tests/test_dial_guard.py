"""The guard is shown its own audit events, so that no test here opens a connection even if it fails."""

import socket
import subprocess
import sys

import pytest
from dial_guard import DialledOutside


@pytest.mark.parametrize("event", ["socket.connect", "socket.sendto", "socket.sendmsg"])
@pytest.mark.parametrize("host", ["10.0.0.1", "2001:db8::1", "leaf1.example"])
def test_an_address_outside_loopback_is_stopped(event, host):
    with socket.socket() as unused, pytest.raises(DialledOutside):
        sys.audit(event, unused, (host, 22))


def test_a_name_is_not_even_looked_up():
    with pytest.raises(DialledOutside):
        sys.audit("socket.getaddrinfo", "leaf1.example", 22, 0, 0, 0)


def test_loopback_is_reached_and_its_connection_raises_the_event_that_the_guard_hears():
    heard = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        sys.addaudithook(
            lambda event, args: event == "socket.connect" and not heard and heard.append(args[1])
        )
        socket.create_connection(address).close()
    assert heard == [address]


def test_child_processes_are_guarded_too():
    code = "import socket, sys; sys.audit('socket.connect', socket.socket(), ('10.0.0.1', 22))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "DialledOutside" in done.stderr
