"""The guest kernel and its console. The tenants' end-to-end test has routers, SSH and faults in it."""

import json
import os
import pty
import signal
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from netwright_compiler.base.errors import BadInput
from netwright_compiler.gsc import Lag
from netwright_lab import kernel, prerequisites
from netwright_lab.errors import LabError, LabNotRunning
from netwright_lab.lab import Lab
from netwright_lab.processes import wait_until
from netwright_lab.record import Options
from netwright_lab.wiring import EDGE, MANAGEMENT
from tests.lab.fixtures import pair, processes_of, running

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    if prerequisites.missing("guest") and not kernel.lacking():
        pytest.skip("this machine cannot boot the guest, and needs none")
    with Lab.start(tmp_path_factory.mktemp("guest"), {}, Options("guest", tied=True)) as lab:
        yield lab


@pytest.fixture
def bare_kernel(monkeypatch):
    monkeypatch.setattr(kernel, "lacking", lambda features: sorted(features))


def test_the_guest_has_every_feature(guest):
    guest.exec(MANAGEMENT, "unshare --net ip -batch -", stdin="".join(kernel.FEATURES.values()))
    assert guest.exec(MANAGEMENT, ["uname", "-r"]).stdout.strip() != os.uname().release


def test_the_console_passes_input_output_and_status(guest):
    text = "0123456789\n" * 30_000
    done = guest.exec(MANAGEMENT, "cat /dev/stdin; echo $0 >&2; exit 7", stdin=text, check=False)
    assert (done.stdout, done.stderr, done.returncode) == (text, "sh\n", 7)
    assert guest.exec(MANAGEMENT, ["printf", "%s|", "", "a b"]).stdout == "|a b|"
    assert guest.exec(MANAGEMENT, ["no-such-program"], check=False).returncode == 127


def test_the_console_gives_a_terminal(guest):
    near, far = pty.openpty()
    argv = guest.argv(MANAGEMENT, ["sh", "-c", "tty < /dev/tty; exit 3"], terminal=True)
    assert subprocess.run(argv, stdin=far, stdout=far).returncode == 3
    assert b"/dev/tty" in os.read(near, 100)
    os.close(near)
    os.close(far)


def test_a_command_ends_with_its_caller(guest):
    def sleeping():
        return guest.exec(MANAGEMENT, ["pgrep", "-xf", "sleep 987"], check=False).stdout

    with subprocess.Popen(guest.argv(MANAGEMENT, ["sleep", "987"]), start_new_session=True) as caller:
        wait_until(sleeping, "the command to start")
        os.killpg(caller.pid, signal.SIGKILL)
    wait_until(lambda: not sleeping(), "the command to end", timeout=60)


def test_the_guest_reaches_neither_the_hosts_networks_nor_writes_its_files(guest, tmp_path):
    supervisor = guest.backend.handle.partition(":")[0]
    shown = subprocess.check_output(["cat", f"/proc/{supervisor}/net/dev"], text=True)
    assert {line.split(":")[0].strip() for line in shown.splitlines()[2:]} >= {"console", "switches"}
    assert Path(f"/proc/{supervisor}/ns/net").readlink() != Path("/proc/self/ns/net").readlink()
    links = json.loads(guest.exec(MANAGEMENT, "ip -json link").stdout)
    assert {link["ifname"] for link in links} <= {"lo", "console", "uplink", "switches"}
    guest.exec(MANAGEMENT, f"mount -o remount,rw / && touch {tmp_path}/written", check=False)
    assert not (tmp_path / "written").exists()


def test_the_lab_ends_with_its_guest(guest):
    processes = processes_of(guest)
    (qemu,) = (pid for pid in processes if Path(f"/proc/{pid}/comm").read_text().startswith("qemu"))
    os.kill(qemu, signal.SIGKILL)
    wait_until(lambda: not running(processes), "the lab's processes to end")
    with pytest.raises(LabNotRunning):
        guest.exec(EDGE, ["true"])


def test_only_a_network_that_needs_it_gets_a_guest(bare_kernel):
    plain = pair()["r1"]
    in_vrf = replace(plain, ports=(replace(plain.ports[0], vrf="red"),))
    assert kernel.needed([plain]) == set()
    assert kernel.needed([in_vrf, replace(plain, lags=(Lag(1),))]) == {"VRFs", "bonds"}
    assert prerequisites.require(Options(), set()).backend == "namespaces"
    assert prerequisites.require(Options(), {"VRFs"}).backend == "guest"


def test_a_missing_qemu_is_named(bare_kernel, monkeypatch):
    find = prerequisites.system_program
    monkeypatch.setattr(prerequisites, "system_program", lambda name: "qemu" not in name and find(name))
    with pytest.raises(LabError, match="qemu-system-x86_64") as refusal:
        prerequisites.require(Options(), {"bonds"})
    assert refusal.value.help == "sudo apt-get install qemu-system-x86"


def test_a_lab_without_a_guest_refuses_to_grow_a_vrf(bare_kernel, start_lab):
    lab, plain = start_lab({}), pair()["r1"]
    with pytest.raises(BadInput, match="needs VRFs"):
        lab.grow({"r1": replace(plain, ports=(replace(plain.ports[0], vrf="red"),))})
