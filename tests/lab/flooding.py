"""Frames that the switches must flood, sent from a bonded host and counted at every host."""

import subprocess
from collections import Counter
from contextlib import ExitStack

BROADCAST, UNKNOWN = "ffffffffffff", "0200000000aa"
_TYPE = "0x88B5"  # for local experiments
_SEND = f"""
import socket, sys
for nic in sys.argv[1:]:
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.bind((nic, 0))
    for address in ("{BROADCAST}", "{UNKNOWN}"):
        start = bytes.fromhex(address) + link.getsockname()[4] + ({_TYPE}).to_bytes(2, "big")
        link.send(start + nic.encode().ljust(50))
"""
# It ends when its input has, and no frame has come for two seconds.
_RECEIVE = f"""
import select, socket, sys
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
link.bind(("bond0", {_TYPE}))
print(flush=True)
sys.stdin.read()
while select.select([link], [], [], 2)[0]:
    frame = link.recv(99)
    print(frame[:6].hex(), frame[14:].decode().strip())
"""


def copies(lab, sender, nics):
    """How often each host gets each frame, by host, destination and the NIC that it was sent from."""
    with ExitStack() as stack:
        receivers = {}
        for host in lab.record.hosts:
            argv = lab.argv(host, ["python3", "-I", "-S", "-c", _RECEIVE])
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            receivers[host] = stack.enter_context(subprocess.Popen(argv, text=True, **pipes))
            assert receivers[host].stdout.readline() == "\n"
        lab.exec(sender, ["python3", "-I", "-S", "-c", _SEND, *nics])
        for each in receivers.values():
            each.stdin.close()
        return Counter((host, *line.split()) for host, each in receivers.items() for line in each.stdout)
