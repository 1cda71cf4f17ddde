"""An NX-API and SCP stand-in: `configure replace` with its timer, checkpoints and files.

Only its LLDP and BGP replies are recordings. The rest is what the driver assumes of NX-OS.
"""

import contextlib
import difflib
import json
import re

from tests.vendors.standins.box import BAD_WORD, SERIAL, Box, scrambled
from tests.vendors.standins.servers import Https, Ssh

OWN = """version 10.3(4a) Bios:version 05.47
vdc sw1 id 1
  limit-resource vlan minimum 16 maximum 4094
copp profile strict
snmp-server user admin network-admin auth md5 0xplantedAuth8 priv aes-128 0xplantedPriv9 localizedkey
boot nxos bootflash:/nxos64-cs.10.3.4a.M.bin
"""
DEFAULTS = ["ip domain-lookup", "interface Vlan1", "interface Ethernet1/32"]


class Refusal(Exception):
    pass


def printed(text):
    lines = [
        line.rstrip()
        for line in text.splitlines()
        if line.strip() and line[0] != "!" and line not in DEFAULTS
    ]
    text = "\n".join([*lines, *DEFAULTS, ""]).replace("no system default switchport\n", "")
    return re.sub(r"\b(password|key) 0 (\S+)", lambda found: f"{found[1]} 3 {scrambled(found[2])}", text)


def patch(old, new):
    lines = difflib.unified_diff(sorted(old.splitlines()), sorted(new.splitlines()), n=0)
    changes = [
        ("no " if line[0] == "-" else "") + line[1:].strip() for line in list(lines)[2:] if line[0] != "@"
    ]
    return "Collecting Running-Config\n#Generating Rollback Patch\n" + (
        "\n".join(changes) or "Rollback Patch is Empty"
    )


class Nxos(Box):
    platform = "nxos"
    path = "/ins"

    def __init__(self, folder, config):
        super().__init__(folder)
        self.running = self.startup = printed(OWN + config["nxos.cfg"])
        self.files = {}
        self.checkpoints = {}
        self.timer = None  # deadline, the config before
        self.locked = False
        self.servers = [Https(self, self.certificate_file), Ssh({"scp": self._receive})]

    @contextlib.contextmanager
    def someone_elses_lock(self):
        self.locked = True
        yield
        self.locked = False

    def leftovers(self):
        return [*self.files, *self.checkpoints]

    def tick(self):
        if self.timer and self.uptime() >= self.timer[0]:
            self.running, self.timer = self.timer[1], None

    def answer(self, request):
        [call] = request
        self.note(call["params"]["cmd"])
        try:
            result = self._execute(call["params"]["cmd"])
        except Refusal as refusal:
            outcome = {
                "error": {"code": -32602, "message": "Invalid params", "data": {"msg": f"{refusal}\n"}}
            }
        else:
            key = "msg" if call["method"] == "cli_ascii" else "body"
            outcome = {"result": {key: result} if result else None}
        return {"jsonrpc": "2.0", "id": call["id"], **outcome}

    def _receive(self, channel, command):
        stream = channel.makefile("rb")
        channel.sendall(b"\0")
        size = int(stream.readline().split()[1])
        channel.sendall(b"\0")
        self.files[command.split()[-1]] = stream.read(size + 1)[:-1].decode()
        channel.sendall(b"\0")
        stream.read()

    def _execute(self, command):
        match command.split():
            case ["show", *_]:
                return self._show(command)
            case ["ping" | "ping6", *_]:
                return self.written["ping"]
            case ["delete", file, "no-prompt"]:
                self.files.pop(file, None)
            case ["checkpoint", name, "description", *words]:
                if name in self.checkpoints:
                    raise Refusal(f"ERROR: Checkpoint with name {name} already exists")
                self.checkpoints[name] = (self.running, " ".join(words))
            case ["no", "checkpoint", name]:
                del self.checkpoints[name]
            case ["configure", "replace", file, "show-patch"]:
                return patch(self.running, printed(self.files[file]))
            case _ if self.locked:
                raise Refusal("Configuration locked by another session")
            case ["configure", "replace", "commit"] if self.timer:
                self.timer = None
            case ["configure", "replace", file, "commit-timeout", seconds]:
                return self._replace(self.files[file], int(seconds))
            case ["rollback", "running-config", "checkpoint", name]:
                self.running = self.checkpoints[name][0]
                return "Rollback completed successfully."
            case ["copy", "running-config", "startup-config"]:
                self.startup = self.running
                return "Copy complete."
            case _:
                raise Refusal("% Invalid command")

    def _replace(self, text, seconds):
        if self.timer:
            raise Refusal("Configure replace is in progress")
        if not re.search(r"(?m)^version ", text) or not 30 <= seconds <= 3600:
            return "Pre-check for User config FAILED"
        if bad := re.search(rf".*{BAD_WORD}.*", text):
            return f"`{bad[0]}`\nSyntax error while parsing\nConfigure replace failed."
        if re.search(r"\b(password|key) 0 ", text):
            return "Verification failed, rolling back to previous configuration\nConfigure replace failed."
        self.timer = (self.uptime() + seconds, self.running)
        self.running = printed(text)
        return "Executing Rollback Patch\nConfigure replace completed successfully."

    def _show(self, command):
        hostname = re.search(r"(?m)^hostname (\S+)", self.running)[1]
        match command.split()[1:]:
            case ["hostname"]:
                return {"hostname": hostname}
            case ["version"]:
                minutes, seconds = divmod(int(self.uptime()), 60)
                uptime = {"days": 0, "hrs": minutes // 60, "mins": minutes % 60, "secs": seconds}
                return {"host_name": hostname} | {f"kern_uptm_{unit}": n for unit, n in uptime.items()}
            case ["inventory"]:
                return {"TABLE_inv": {"ROW_inv": [{"name": '"Chassis"', "serialnum": SERIAL}]}}
            case ["running-config" | "startup-config" as which]:
                config = self.running if which == "running-config" else self.startup
                return (
                    f"!Command: {command}\n!Running configuration last done at: {self.uptime()}\n\n{config}"
                )
            case ["checkpoint", "summary"]:
                entries = enumerate(self.checkpoints.items(), 1)
                return "".join(
                    f"{n}) {name}:\nCreated by ops\nDescription: {each[1]}\n\n" for n, (name, each) in entries
                )
            case ["diff", "rollback-patch", "checkpoint", name, "running-config"]:
                return patch(self.checkpoints[name][0], self.running)
            case ["lldp", *_]:
                return self.recorded("get_lldp_neighbors", "show_lldp_neighbors_detail.json")
            case ["bgp", *_] if "feature bgp" not in self.running:
                raise Refusal("% Invalid command")
            case _:
                return json.loads(self.recorded("get_bgp_neighbors", command.replace(" ", "_") + ".json"))
