"""Keeps the test suite, and every Python process that it starts, from dialling anything but loopback."""

import ipaddress
import os
import socket
import sys

_HOST_NAMESPACE = "NETWRIGHT_TEST_HOST_NAMESPACE"


class DialledOutside(BaseException):
    """Not an Exception, so that no driver can take it for an unreachable switch."""


def _namespace():
    try:
        return str(os.stat("/proc/thread-self/ns/net").st_ino)  # noqa: PTH116
    except OSError:
        return ""


def _is_local(host):
    if isinstance(host, bytes):
        host = host.decode()
    if host in (None, "", "localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _audit(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if args[0].family not in (socket.AF_INET, socket.AF_INET6) or args[1] is None:
            return
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    # Inside a lab's own namespaces, every address belongs to the lab.
    if not _is_local(host) and _namespace() == os.environ[_HOST_NAMESPACE]:
        raise DialledOutside(f"a test tried to reach {host}")


def install():
    os.environ.setdefault(_HOST_NAMESPACE, _namespace())
    sys.addaudithook(_audit)
