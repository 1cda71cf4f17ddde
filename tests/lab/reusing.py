"""One lab for many networks in turn. In an emulated kernel, booting and starting programs cost most."""

import json
import shutil
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from netwright_lab import prerequisites, record
from netwright_lab.errors import ConfigRefused
from netwright_lab.namespaces.supervisor import RUN
from netwright_lab.processes import wait_until
from netwright_lab.wiring import EDGE, MANAGEMENT
from netwright_vendors.platforms import frr


@contextmanager
def resident_agent(lab):
    """Has `lab` load its configs by one process. They are not read back, as the caller reads the routes."""
    program = Path(__file__).with_name("resident_agent.py").read_text()
    argv = lab.argv(MANAGEMENT, ["python3", "-I", "-S", "-c", program])
    loaded, lock = {}, threading.Lock()

    def load_configs(configs):
        for switch, config in configs.items():
            pid = lab.backend.node_pid(switch)
            old = loaded.get((switch, pid), {"frr.conf": f"hostname {switch}\n"})
            loaded[switch, pid] = config
            with lock:
                print(json.dumps([pid, config, old]), file=agent.stdin, flush=True)
                if agent.stdout.readline() != "0\n":
                    raise ConfigRefused(switch, "see the captured standard error")

    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as agent:
        print(
            json.dumps([frr.agent_archive().decode(), prerequisites.frr_release()]),
            file=agent.stdin,
            flush=True,
        )
        lab.load_configs = load_configs
        yield


def empty(lab):
    """Ends every switch and host, with their namespaces. Nothing of them is left but the kernel."""
    old = lab.record
    if not old.wiring:
        return
    nodes = [*old.wiring, *old.hosts, EDGE]
    pids = " ".join(str(lab.backend.node_pid(node)) for node in nodes)
    lab.exec(MANAGEMENT, f"kill -KILL {pids}; cd {RUN}; rm -rf {' '.join(nodes)}; ip link delete switches")
    for node in nodes:
        shutil.rmtree(lab.backend._files(node), ignore_errors=True)
    wait_until(lambda: not lab.exec(MANAGEMENT, "ip link show type veth").stdout, "the cables to go")
    record.write(lab.folder, replace(old, wiring={}, hosts={}))
