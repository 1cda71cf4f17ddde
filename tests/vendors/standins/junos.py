"""A NETCONF stand-in: the shared candidate, its lock, confirmed commits and the commit history."""

import contextlib
import difflib
import re
from dataclasses import dataclass
from xml.sax.saxutils import escape

from lxml import etree

from tests.vendors.standins.box import BAD_WORD, SERIAL, Box, scrambled
from tests.vendors.standins.servers import Ssh

BASE = "urn:ietf:params:xml:ns:netconf:base:1.0"
END = "]]>]]>"
HELLO = (
    f'<hello xmlns="{BASE}"><capabilities><capability>urn:ietf:params:netconf:base:1.0</capability>'
    "</capabilities><session-id>{}</session-id></hello>"
)
ROOT_PASSWORD = "$6$planted$RootHash7"


@dataclass
class Commit:
    text: str
    time: int
    log: str = ""
    minutes: int = 0


class Refusal(Exception):
    pass


def printed(text):
    def encrypted(found):
        value = found[2] if found[2].startswith("$9$") else f"$9${scrambled(found[2])}"
        return f'{found[1]} "{value}"; ## SECRET-DATA'

    text = re.sub(r'\b(authentication-key|secret) "?([^\s";]+)"?;.*', encrypted, text)
    text = re.sub(r'(?m)^(    community) "([\w-]+)"', r"\1 \2", text)
    text = re.sub(r"(?m)^(        user \S+ \{\n)(?! +uid)", r"\1            uid 2001;\n", text)
    text = re.sub(r"(remove-private) \{\s+all;\s+\}", r"\1 all;", text)
    text = re.sub(r"(?<=destination-port \[ )22", "ssh", text).replace(
        "destination-port 161", "destination-port snmp"
    )
    return re.sub(r"(?m)^#.*\n", "", text)


class Junos(Box):
    platform = "junos"

    def __init__(self, folder, config):
        super().__init__(folder)
        text = config["junos.conf"].replace('password "*"', f'password "{ROOT_PASSWORD}"')
        self.history = [Commit(printed("version 23.4R2.14-EVO;\n" + text), 0)]
        self.candidate = None  # when it differs from the committed config
        self.holder = None
        self.version = "23.4R2.14-EVO"
        self.channels = []  # A session's id is its place here, from 1.
        self.servers = [Ssh({"netconf": self._serve})]

    @property
    def running(self):
        return self.history[0].text

    @running.setter
    def running(self, text):
        self.history.insert(0, Commit(text, int(self.uptime())))

    @contextlib.contextmanager
    def someone_elses_lock(self):
        self.holder = "theirs"
        yield
        assert self.holder == "theirs"
        self.holder = None

    def leftovers(self):
        return [each for each in (self.holder, self.candidate) if each]

    def tick(self):
        last = self.history[0]
        if last.minutes and self.uptime() >= last.time + 60 * last.minutes + 20:  # it is never punctual
            self.running = self.history[1].text

    def _serve(self, channel, _):
        with self.mutex:
            self.channels.append(channel)
            channel.sendall(HELLO.format(len(self.channels)) + END)
        received = b""
        try:
            while data := channel.recv(65536):
                *messages, received = (received + data).split(END.encode())
                for message in messages:
                    rpc = etree.fromstring(message.strip())
                    if etree.QName(rpc).localname != "hello":
                        sent, fault = self.spoil(message.decode(), self._reply(rpc, channel))
                        channel.sendall(sent + ("" if fault else END))
                        if fault:
                            return
        finally:
            with self.mutex:
                if self.holder is channel:
                    self.holder = self.candidate = None

    def _reply(self, rpc, session):
        for element in rpc.iter():
            element.tag = etree.QName(element).localname
        with self.mutex:
            self.note(rpc[0].tag)
            self.tick()
            try:
                body = self._execute(rpc[0], session) or "<ok/>"
            except Refusal as refusal:
                message, *word = map(escape, refusal.args)
                info = "".join(f"<error-info><bad-element>{each}</bad-element></error-info>" for each in word)
                body = (
                    f"<rpc-error><error-severity>error</error-severity>{info}"
                    f"<error-message>{message}</error-message></rpc-error>"
                )
        junos = 'xmlns:junos="http://xml.juniper.net/junos/23.4R0/junos"'
        return f'<rpc-reply xmlns="{BASE}" {junos} message-id="{rpc.get("message-id")}">{body}</rpc-reply>'

    def _execute(self, rpc, session):
        if rpc.tag.endswith("-configuration") and rpc.tag != "get-configuration":
            if self.holder not in (None, session):
                raise Refusal("configuration database locked by:\n  alice terminal pts/0 exclusive")
            return self._configure(rpc, session)
        match rpc.tag:
            case "get-configuration" if rpc.get("compare"):
                lines = difflib.unified_diff(
                    self.running.splitlines(), (self.candidate or self.running).splitlines()
                )
                output = escape("".join(f"{line}\n" for line in list(lines)[2:]))
                return _element("configuration-information", _element("configuration-output", f"\n{output}"))
            case "get-configuration":
                text = self.running if rpc.get("database") == "committed" else self.candidate or self.running
                return _element("configuration-text", f"\n## Last commit: {self.uptime()}\n{escape(text)}")
            case "kill-session":
                if self.holder is self.channels[int(rpc.findtext("session-id")) - 1]:
                    self.holder = self.candidate = None
            case "get-system-information":
                name = re.search(r"host-name (\S+);", self.running)[1]
                facts = {"os-version": self.version, "serial-number": SERIAL, "host-name": name}
                return _element("system-information", "".join(_element(*each) for each in facts.items()))
            case "get-system-uptime-information":
                now = f'<current-time><date-time junos:seconds="{int(self.uptime())}"/></current-time>'
                return f"<system-uptime-information>{now}</system-uptime-information>"
            case "get-commit-information":
                return f"<commit-information>{''.join(map(_entry, self.history))}</commit-information>"
            case "get-lldp-neighbors-information":
                return self.recorded("get_lldp_neighbors", f"{rpc.tag}.xml")
            case "get-bgp-summary-information" | "get-bgp-neighbor-information":
                instance = rpc.findtext("exact-instance", "")
                return self.recorded("get_bgp_neighbors", f"{rpc.tag}{instance}.xml")
            case "get-lacp-interface-information" if "802.3ad" not in self.running:
                message = _element(
                    "error-message", "lacp subsystem not running - not needed by configuration."
                )
                return _element("rpc-error", _element("error-severity", "warning") + message)
            case _:
                return self.written[rpc.findtext("table") or rpc.tag]

    def _configure(self, rpc, session):
        match rpc.tag:
            case "lock-configuration" if self.candidate:
                raise Refusal("configuration database modified")
            case "lock-configuration":
                self.holder = session
            case "unlock-configuration":
                self.holder = self.candidate = None
            case "load-configuration" if rpc.get("rollback"):
                self.candidate = self.history[1].text if rpc.get("rollback") == "1" else None
            case "load-configuration":
                assert rpc.get("action") == "override"
                self.candidate = self.respell(printed(rpc.findtext("configuration-text")))
                if bad := re.search(rf"{BAD_WORD}[^;\n]*", self.candidate):
                    raise Refusal("syntax error", bad[0])
            case "commit-configuration":
                text = self.candidate or self.running
                if "root-authentication" not in text or "fails-the-check" in text:
                    raise Refusal("configuration check-out failed")
                minutes = int(rpc.findtext("confirm-timeout") or 0)
                self.history.insert(0, Commit(text, int(self.uptime()), rpc.findtext("log") or "", minutes))
                self.candidate = None


def _element(tag, content):
    return f"<{tag}>{content}</{tag}>"


def _entry(commit):
    comment = f"<comment>commit confirmed, rollback in {commit.minutes}mins</comment>" * bool(commit.minutes)
    log = f"<log>{commit.log}</log>" * bool(commit.log)
    return f'<commit-history><date-time junos:seconds="{commit.time}"/>{comment}{log}</commit-history>'
