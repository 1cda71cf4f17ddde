"""An NX-API and SCP stand-in: `configure replace` with its timer, checkpoints and files.

It boots from a captured config, and has recorded LLDP and BGP replies. As Cisco documents, it undoes a
replace after which it would print something other than the file. The rest is assumed.
"""

import contextlib
import difflib
import json
import re

from netwright_vendors.formats.text.tree import parse_indented, paths
from tests.vendors.standins.box import BAD_WORD, SERIAL, Box
from tests.vendors.standins.nxos_printing import Printer, factory, lines_of
from tests.vendors.standins.servers import Https, Ssh

DEFAULTS = 'show running-config all | include "system default switchport"'


class Refusal(Exception):
    pass


def typed(rendered, printer):
    """A rendered config, as someone would type it into a switch whose ports are bridged by default."""
    text = rendered.replace("no system default switchport\n", "")
    config = parse_indented(text)
    text += "".join(f"{port}\n  shutdown\n" for port in printer.ports(config) if port not in config)
    routed = r"(?m)^(interface Ethernet.*\n(?!  shutdown)(?:  description .*\n)?+)(?!  switchport)"
    return re.sub(routed, r"\1  no switchport\n", text)


def patch(old, new):
    lines = difflib.unified_diff(sorted(paths(parse_indented(old))), sorted(paths(parse_indented(new))), n=0)
    changes = [
        ("no " if line[0] == "-" else "") + line[1:].strip() for line in list(lines)[2:] if line[0] != "@"
    ]
    return "Collecting Running-Config\n#Generating Rollback Patch\n" + (
        "\n".join(changes) or "Rollback Patch is Empty"
    )


class Nxos(Box):
    platform = "nxos"
    path = "/ins"

    def __init__(self, folder, config=None, boot=None, bridged=True):
        """Without a `config`, it runs the one that it boots from."""
        super().__init__(folder)
        boot = boot or factory()
        self.printer = Printer(boot, bridged)
        given = config and (typed(config["nxos.cfg"], self.printer) if bridged else config["nxos.cfg"])
        self.running = self.startup = self.printer.print(given) if given else boot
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

    def up_ports(self):
        config = parse_indented(self.running)
        ports = self.printer.ports(config)
        return {port.split()[1] for port in ports if self.printer.state(config[port], config)[1]}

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
            case _ if command == DEFAULTS:
                bridged, shut = self.printer.defaults(parse_indented(self.running))
                setting = "system default switchport"
                usual = f"{'' if bridged else 'no '}{setting}\n{'' if shut else 'no '}{setting} shutdown\n"
                return self.written.get("defaults", usual)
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
                return patch(self.running, self.files[file])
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
        config = parse_indented(text)
        ports = self.printer.ports(config)
        parents = (line.partition(".")[0] for line in config if line.startswith("interface Ethernet"))
        if absent := [line for line in parents if line not in ports]:
            return f"`{absent[0]}`\nInvalid range\nConfigure replace failed."
        if re.findall(r"(?m)^ssh key \S+ \d+", text) != re.findall(r"(?m)^ssh key \S+ \d+", self.running):
            return "ssh server is enabled, cannot delete/generate the keys\nConfigure replace failed."
        if lines_of(after := self.printer.print(text)) != lines_of(text):
            return "Verification failed, rolling back to previous configuration\nConfigure replace failed."
        self.timer = (self.uptime() + seconds, self.running)
        self.running = after
        return "Executing Rollback Patch\nConfigure replace completed successfully."

    def _show(self, command):
        hostname = re.search(r"(?m)^hostname (\S+)", self.running)[1]
        file = command.replace(" ", "_") + ".json"
        match command.split()[1:]:
            case _ if file in self.written:
                return json.loads(self.written[file])
            case ["hostname"]:
                return {"hostname": hostname}
            case ["version"]:
                minutes, seconds = divmod(int(self.uptime()), 60)
                uptime = {"days": 0, "hrs": minutes // 60, "mins": minutes % 60, "secs": seconds}
                release = re.search(r"(?m)^version (\S+)", self.running)[1]
                names = {"host_name": hostname, "nxos_ver_str": release}
                return names | {f"kern_uptm_{unit}": n for unit, n in uptime.items()}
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
            case ["system", "config", "reload-pending"]:
                return self.written.get("reload-pending", "")
            case ["lldp", *_]:
                return self.recorded("get_lldp_neighbors", "show_lldp_neighbors_detail.json")
            case ["bgp" | "bfd" as feature, *_] if f"feature {feature}" not in self.running:
                raise Refusal("% Invalid command")
            case ["bfd", *_] | ["interface", "priority-flow-control"]:
                return None
            case ["interface"]:
                up = self.up_ports()
                names = [port.split()[1] for port in self.printer.ports(parse_indented(self.running))]
                rows = [{"interface": name, "state": "up" if name in up else "down"} for name in names]
                return {"TABLE_interface": {"ROW_interface": rows}}
            case _:
                return json.loads(self.recorded("get_bgp_neighbors", file))
