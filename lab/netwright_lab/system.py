"""The operating system of a lab switch: its keys, its files under /etc, and how its daemons start."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat

from netwright_lab.processes import SYSTEM_PATH
from netwright_lab.standin import management_address
from netwright_lab.wiring import EDGE

LOGIN_KEY = "id_ed25519"
KNOWN_HOSTS = "known_hosts"

_SWITCH_SYSCTLS = {
    "net.ipv4.ip_forward": 1,
    "net.ipv4.fib_multipath_hash_policy": 1,
    "net.ipv4.conf.all.rp_filter": 0,
    "net.ipv4.conf.default.rp_filter": 0,
    "net.ipv6.conf.all.disable_ipv6": 0,
    "net.ipv6.conf.all.forwarding": 1,
    "net.ipv6.conf.all.keep_addr_on_down": 1,
    "net.ipv6.conf.default.accept_dad": 0,
    "net.ipv6.fib_multipath_hash_policy": 1,
}
# The edge node is silent until a speaker is given one of its ports.
_EDGE_SYSCTLS = {
    "net.ipv4.ip_forward": 0,
    "net.ipv4.conf.all.arp_ignore": 1,
    "net.ipv6.conf.default.accept_dad": 0,
    "net.ipv6.conf.default.accept_ra": 0,
    "net.ipv6.conf.default.addr_gen_mode": 1,
}
HOST_ETC = {
    "sysctl.conf": """\
net.ipv4.ip_forward = 0
net.ipv4.fib_multipath_hash_policy = 1
net.ipv4.conf.all.rp_filter = 0
net.ipv4.conf.default.rp_filter = 0
net.ipv6.conf.all.keep_addr_on_down = 1
net.ipv6.conf.default.accept_dad = 0
net.ipv6.conf.default.accept_ra = 0
net.ipv6.fib_multipath_hash_policy = 1
""",
    "frr/vtysh.conf": "",
}

# FRR 9 added mgmtd, through which zebra and staticd get their config. It must start first.
_DAEMONS = ("mgmtd", "zebra", "bgpd", "staticd", "bfdd")

# By default zebra changes an IPv6 route's next hops by deleting it and adding it again, which loses packets.
_FLAGS = {"zebra": "--v6-rr-semantics"}

_START_DAEMON = """
install -d -o frr -g frr /run/frr /var/log/frr
start() {
    daemon=$1; shift
    [ $daemon != mgmtd ] || [ -e /usr/lib/frr/mgmtd ] || return 0
    /usr/lib/frr/$daemon "$@" --daemon --vty_port 0 --limit-fds 4096 --log file:/var/log/frr/$daemon.log \\
        --log-level warnings < /dev/null > /var/log/frr/$daemon.out 2>&1 || {
        cat /var/log/frr/$daemon.out >&2
        exit 1
    }
}
"""


def _start(daemons: Sequence[str]) -> str:
    return _START_DAEMON + "".join(f"start {daemon} {_FLAGS.get(daemon, '')}\n" for daemon in daemons)


START_FRR = _start(_DAEMONS)
START_HOST_FRR = _start(("mgmtd", "zebra", "bgpd"))

STOP_FRR = f"""
for daemon in {" ".join(_DAEMONS)}; do
    [ -e /run/frr/$daemon.pid ] || continue
    pid=$(cat /run/frr/$daemon.pid)
    rm /run/frr/$daemon.pid
    kill -KILL "$pid" || continue
    while [ -e "/proc/$pid/cwd" ]; do sleep 0.05; done
done
ip nexthop flush > /dev/null  # and with them the routes that use them, which cannot be flushed
for family in -4 -6; do
    for protocol in 186 196; do ip $family route flush proto $protocol; done
done
"""

START_LLDP = """
if command -v lldpd > /dev/null; then
    lldpd -I '*,!eth0' -C eth0 -O /etc/lldpd.conf < /dev/null > /dev/null 2>&1
fi
"""

_SSHD_CONFIG = f"""\
HostKey /etc/ssh/host_key
AuthorizedKeysFile /etc/ssh/authorized_keys
AuthenticationMethods publickey
PermitRootLogin prohibit-password
StrictModes no
PrintMotd no
PrintLastLog no
MaxStartups 100
PidFile /run/sshd.pid
SetEnv PATH={SYSTEM_PATH}
Subsystem sftp internal-sftp
"""


def sysctls(node: str) -> Mapping[str, int]:
    return _EDGE_SYSCTLS if node == EDGE else _SWITCH_SYSCTLS


def _own_hash(switch: str) -> str:
    """Makes a switch choose among next hops independently of the others, as real switches do.

    Namespaces share one seed, so flows that took the first next hop on one tier would do so on the next. And
    policy 1 reuses the hash that a sender's socket left in the packet, which a virtual cable does not erase.
    Policy 3 hashes the fields that it is given: addresses, protocol and ports. A line that starts with `-`
    may fail, as the seed needs Linux 6.11.
    """
    lines = [f"-net.ipv4.fib_multipath_hash_seed = {zlib.crc32(switch.encode()) or 1}"]
    for family in ("ipv4", "ipv6"):
        lines += [
            f"-net.{family}.fib_multipath_hash_{setting}" for setting in ("fields = 0x37", "policy = 3")
        ]
    return "".join(f"{line}\n" for line in lines)


def make_login_key(folder: Path) -> None:
    private, public = _key_pair()
    write(folder, {LOGIN_KEY: private, f"{LOGIN_KEY}.pub": public, KNOWN_HOSTS: ""})


def etc(node: str, folder: Path, managed: bool) -> dict[str, str]:
    """The files of a new node. Its host key is entered in the `known_hosts` of the lab's `folder`."""
    files = {"sysctl.conf": "".join(f"{key} = {value}\n" for key, value in sysctls(node).items())}
    if node == EDGE:
        return files
    files["sysctl.conf"] += _own_hash(node)
    files["frr/vtysh.conf"] = "service integrated-vtysh-config\n"
    files["frr/daemons"] = "".join(f"{daemon}=yes\n" for daemon in ("bgpd", "bfdd"))
    if managed:
        private, public = _key_pair()
        with (folder / KNOWN_HOSTS).open("a") as known_hosts:
            known_hosts.write(f"{management_address(node)} {public}")
        files["ssh/host_key"] = private
        files["ssh/authorized_keys"] = (folder / f"{LOGIN_KEY}.pub").read_text()
        files["ssh/sshd_config"] = _SSHD_CONFIG
        files["lldpd.conf"] = "configure lldp portidsubtype ifname\nconfigure lldp tx-interval 5\n"
    return files


def write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if "PRIVATE KEY" in text else 0o644)
        path.write_text(text)


def _key_pair() -> tuple[str, str]:
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    public = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    return private.decode(), public.decode() + "\n"
