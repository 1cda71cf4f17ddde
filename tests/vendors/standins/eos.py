"""An eAPI stand-in: config sessions, the commit timer, and a running config in the switch's own spelling."""

import contextlib
import difflib
import json
import re

from tests.vendors.standins.box import BAD_WORD, SERIAL, Box, captured, scrambled
from tests.vendors.standins.servers import Https

# eAPI takes lines without indentation. Each mode has the commands that stay in it, and the modes below it.
FAMILY = {"address-family ": ("neighbor|network|bgp next-hop-unchanged", {})}
MODES = {
    "interface ": (
        r"description|mtu|speed|(no )?(error-correction|switchport|shutdown)"
        r"|ip(v6)? (address|enable|helper|dhcp|nd|access-group)|channel-group|lacp|encapsulation|vxlan"
        r"|spanning-tree portfast|service-profile|vrf (?!instance)|link tracking group \S+ ",
        {"evpn ethernet-segment": ("identifier|route-target", {})},
    ),
    "route-map ": ("description|match|set|continue", {}),
    "router bgp ": (
        r"neighbor|bgp|router-id|no bgp|maximum-paths|aggregate-address|dynamic peer",
        {
            **FAMILY,
            "vlan ": ("rd|route-target|redistribute", {}),
            "vrf ": ("rd|route-target|router-id|maximum-paths|neighbor|bgp|aggregate-address", FAMILY),
        },
    ),
    r"ip(v6)? prefix-list \S+$": ("seq", {}),
    r"ip(v6)? access-list ": (r"\d", {}),
    "link tracking group ": ("recovery delay", {}),
    "qos profile ": (
        "qos trust|priority-flow-control (?!pause)",
        {"(uc-)?tx-queue ": ("no priority|bandwidth guaranteed|random-detect", {})},
    ),
    "management api ": ("no shutdown", {"vrf (?!instance)": (r"no shutdown|ip(v6)? access-group", {})}),
    "system l1": ("unsupported", {}),
    "management ssh": (r"ip(v6)? access-group", {"vrf (?!instance)": ("shutdown", {})}),
}
PORT_NAMES = {"23": "telnet", "53": "domain", "179": "bgp", "443": "https", "3784": "bfd"}
DEFAULTS = [
    "no aaa root",
    "transceiver qsfp default-mode 4x10G",
    "spanning-tree mode mstp",
    "interface Ethernet33",
]


class Refusal(Exception):
    pass


def factory_lines():
    """The sections that a real EOS 4.36 printed though the config that it was given lacked them."""
    given, shown = (captured(f"eos/*/*_bgp_unnumbered/{name}") for name in ("source/*/*", "configs/*/*"))
    if not shown:
        return DEFAULTS
    sections = re.findall(r"(?m)^(?:no|spanning-tree|system) .*(?:\n .*)*", shown)
    return [*(each for each in sections if each not in given), "interface Ethernet33"]


def folded(vxlan):
    """Later releases print all the VLANs' VNIs on one line."""
    pairs = [line.split()[2::2] for line in vxlan if "vxlan vlan " in line]
    rest = [line for line in vxlan if "vxlan vlan " not in line]
    return (
        [*rest, "   vxlan vlan {} vni {}".format(*map(",".join, zip(*pairs, strict=True)))] if pairs else rest
    )


def printed(lines, defaults):
    sections = {}
    modes, section = [], []
    for line in lines:
        while modes and not any(re.match(each, line) for each in (modes[-1][0], *modes[-1][1])):
            modes.pop()
        line = re.sub(r"\b(password|key) 0 (\S+)", lambda m: f"{m[1]} 7 {scrambled(m[2])}", line)
        line = re.sub(r"^neighbor interface Et(?=\d)", "neighbor interface Ethernet", line)
        line = re.sub(r"^maximum-paths (\d+)$", r"maximum-paths \1 ecmp \1", line)
        line = (
            re.sub(r"(?<=eq )\d+", lambda m: PORT_NAMES.get(m[0], m[0]), line) if line[0].isdigit() else line
        )
        if modes:
            section.append("   " * len(modes) + line)
        else:
            section = sections.setdefault(line, [])
        below = modes[-1][1] if modes else MODES
        modes += [mode for header, mode in below.items() if re.match(header, line)]
    if vxlan := sections.get("interface Vxlan1"):
        vxlan[:] = folded(vxlan)
    text = [each for each in defaults if each.partition("\n")[0] not in sections]
    text += ["\n".join([header, *body]) for header, body in sections.items()]
    return "\n!\n".join(["! Command: show running-config\n! device: stand-in", *text, "end\n"])


class Eos(Box):
    platform = "eos"
    path = "/command-api"

    def __init__(self, folder, config, version="4.36.0.1F"):
        super().__init__(folder)
        self.version = version
        self.defaults = factory_lines()
        self.lacks = "uc-tx-queue"  # the keyword that its chip does not have
        lines = (line.strip() for line in config["eos.cfg"].splitlines())
        self.running = self.startup = self._printed(
            line for line in lines if line[:1] != "!" and line != "end"
        )
        self.sessions = {}
        self.timer = None  # session, deadline, the config before
        self.servers = [Https(self, self.certificate_file)]

    def _printed(self, lines):
        return self.respell(printed(lines, self.defaults))

    @contextlib.contextmanager
    def someone_elses_lock(self):
        self.sessions["theirs"] = {"state": "pending", "lines": []}
        yield
        assert self.sessions.pop("theirs")["state"] == "pending"

    def leftovers(self):
        return [name for name, session in self.sessions.items() if session["state"] == "pending"]

    def tick(self):
        if self.timer and self.uptime() >= self.timer[1]:
            self._undo()

    def answer(self, request):
        commands, results = request["params"]["cmds"], []
        self.editing = None
        for n, command in enumerate(commands, 1):
            try:
                result = self._edit(command) if self.editing else self._execute(command)
            except Refusal as refusal:
                message = f"CLI command {n} of {len(commands)} '{command}' failed: invalid command"
                error = {"code": 1002, "message": message, "data": [*results, {"errors": [str(refusal)]}]}
                return {"jsonrpc": "2.0", "id": request["id"], "error": error}
            results.append(
                {"output": result or ""} if request["params"]["format"] == "text" else result or {}
            )
        return {"jsonrpc": "2.0", "id": request["id"], "result": results}

    def _edit(self, command):
        if isinstance(command, dict):
            self.editing["lines"].append(f"{command['cmd']}\n{command['input']}\nEOF")
        elif BAD_WORD in command or command.startswith(self.lacks):
            raise Refusal(f"Invalid input (at token 1: '{command.split()[-1]}')")
        elif command == "end":
            self.editing = None
        elif command == "rollback clean-config":
            self.editing["lines"] = []
        else:
            self.editing["lines"].append(command)

    def _execute(self, command):
        self.note(command)
        match command.split():
            case ["enable"]:
                return None
            case ["configure", "session", name, *action]:
                return self._session(name, action)
            case ["write", "memory"]:
                self.startup = self.running
            case ["show", "version"]:
                return {
                    "version": self.version,
                    "serialNumber": SERIAL,
                    "uptime": self.uptime(),
                    "bootupTimestamp": 2e9,
                }
            case ["show", "hostname"]:
                return {"hostname": re.search(r"(?m)^hostname (\S+)", self.running)[1]}
            case ["show", "running-config"]:
                return self.running
            case ["show", "startup-config"]:
                return self.startup
            case ["show", "configuration", "sessions", *_]:
                return self._listing()
            case ["show", "session-config", "named", name, "diffs"]:
                new = self._printed(self.sessions[name]["lines"])
                return "".join(difflib.unified_diff(self.running.splitlines(True), new.splitlines(True)))
            case ["show", "session-config", "named", name]:
                return self._printed(self.sessions[name]["lines"])
            case ["show", "bfd", "peers"]:
                return self.written.get("bfd", {"vrfs": {}})
            case ["ping", *_]:
                return self.written["ping"]
            case ["show", "priority-flow-control", "counters"] if "pfc" in self.written:
                return self.written["pfc"]
            case ["show", "priority-flow-control", "counters", "watchdog"] if "watchdog" in self.written:
                return self.written["watchdog"]
            case ["show", "priority-flow-control", *_]:
                raise Refusal("Unavailable command (not supported on this hardware platform)")
            case ["show", *words]:
                getter = {"lldp": "get_lldp_neighbors", "interfaces": "get_facts"}.get(
                    words[0], "get_bgp_neighbors"
                )
                reply = json.loads(self.recorded(getter, command.replace(" ", "_") + ".json"))
                if "errors" in reply:
                    raise Refusal(*reply["errors"])
                return reply
            case _:
                raise Refusal("Invalid input")

    def _session(self, name, action):
        session = self.sessions.setdefault(name, {"state": "pending", "lines": []})
        timed = self.timer and self.timer[0] == name
        if session["state"] != "pending" and not (timed and action):
            raise Refusal(f"Cannot enter session {name} (completed)")
        match action:
            case []:
                self.editing = session
            case ["abort"] if timed:
                self._undo()
            case ["abort"]:
                del self.sessions[name]
            case ["commit"] if timed:
                self.timer, session["state"] = None, "completed"
            case ["commit", "timer", clock] if not self.timer:
                hours, minutes, seconds = map(int, clock.split(":"))
                self.timer = (name, self.uptime() + hours * 3600 + minutes * 60 + seconds, self.running)
                self.running, session["state"] = self._printed(session["lines"]), "pendingCommitTimer"
            case _:
                raise Refusal("another session is pending commit timer")

    def _undo(self):
        name, _, self.running = self.timer
        self.timer, self.sessions[name]["state"] = None, "completed"

    def _listing(self):
        listing = {"sessions": {name: {"state": each["state"]} for name, each in self.sessions.items()}}
        if self.timer and self.version < "4.32":
            listing["sessions"][self.timer[0]]["commitBy"] = self.timer[1]
        elif self.timer:
            listing["sessions"][self.timer[0]]["state"] = "committed"
            listing |= {"commitTimerSessionName": self.timer[0], "commitTimerExpireTime": self.timer[1]}
        return listing
