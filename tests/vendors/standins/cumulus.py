"""A stand-in for NVUE's REST API. It runs none of NVIDIA's code.

It follows NVIDIA's manual and two clients that drive real switches: NVIDIA's nv-config-manager, and gpncfg.
Where these leave a choice, it takes the one that is hardest on a driver: auto-save fires before a commit is
confirmed, hashes are hidden, and keys are folded into ranges. It judges each patch by the release's schema.
"""

import base64
import contextlib
import copy
import functools
import http.server
import itertools
import json
import re
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from tests.vendors.cumulus.schema import schema_of
from tests.vendors.standins.box import SERIAL, Box, scrambled
from tests.vendors.standins.servers import PASSWORD, USER, Https

FACTORY_HASH = "$6$planted$FactoryHash"
FACTORY = {
    "system": {
        "aaa": {"user": {"cumulus": {"full-name": "cumulus,,,", "hashed-password": FACTORY_HASH}}},
        "api": {"state": "enabled", "certificate": "site"},
        "config": {"auto-save": {"state": "enabled"}},
        "global": {"system-mac": "44:38:39:22:01:7a"},
        "wjh": {"channel": {"forwarding": {"trigger": {"l2": {}, "l3": {}}}}},
    }
}
_ON_THE_WAY = ("apply", "verifying", "reloading")


class Refusal(Exception):
    def __init__(self, status, detail):
        self.status, self.detail = status, detail


def patched(tree, patch):
    """A JSON merge patch, as in RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    result = dict(tree) if isinstance(tree, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = patched(result.get(key), value)
    return result


def dig(tree, *path):
    for key in path:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def tree_of(config):
    return yaml.load(config["startup.yaml"], yaml.CSafeLoader)[1]["set"]


def _encrypted(tree, parent=""):
    def hidden(text):
        return text if text.startswith("$nvsec$") else f"$nvsec${scrambled(text)}"

    if not isinstance(tree, dict):
        return hidden(tree) if parent in ("password", "secret") else tree
    is_secret = parent.startswith("readonly-community")
    return {hidden(key) if is_secret else key: _encrypted(value, key) for key, value in tree.items()}


def _shown(tree, parent=""):
    if not isinstance(tree, dict):
        return "*" if parent == "hashed-password" else tree
    shown = {key: _shown(tree[key], key) for key in sorted(tree)}
    if parent in ("vlan", "member", "upstream-interface") and shown and not any(shown.values()):
        return {_folded(shown): {}}
    return shown


def _folded(keys):
    """`swp1-3,7`"""
    split = sorted((found[1], int(found[2])) for key in keys if (found := re.fullmatch(r"(.*?)(\d+)", key)))
    items, last = [], None
    for (stem, _), run in itertools.groupby(enumerate(split), lambda at: (at[1][0], at[1][1] - at[0])):
        numbers = [number for _, (_, number) in run]
        items.append(("" if stem == last else stem) + "-".join(map(str, sorted({numbers[0], numbers[-1]}))))
        last = stem
    return ",".join(items)


def _included(tree, path):
    if not path:
        return tree
    keys = tree if path[0] == "*" else [path[0]] if path[0] in tree else []
    return {key: _included(tree[key], path[1:]) for key in keys}


class Cumulus(Box):
    platform = "cumulus"

    def __init__(self, folder, config):
        super().__init__(folder)
        self.release = re.search(r"Cumulus Linux (5\.\d+)", config["startup.yaml"])[1] + ".1"
        self.applied = self.saved = _encrypted(patched(tree_of(config), FACTORY))
        self.revisions = {"applied": {"state": "applied"}}
        self.trees = {}
        self.state = {}  # operational state, which a test writes
        self.ends_in = ""  # the state in which the next apply stops
        self.has_timer = True
        self._undo = None  # the revision under the timer, the config from before it, and its deadline
        self._numbers = itertools.count(1)
        self.servers = [Https(self, self.certificate_file, _Rest)]

    def lets_in(self, login):
        name, _, password = login.partition(":")
        account = dig(self.applied, "system", "aaa", "user", name) or {}
        return (
            name in (USER, "cumulus") and password == PASSWORD and account.get("hashed-password", "*") != "*"
        )

    def tick(self):
        if self._undo and self.uptime() >= self._undo[2]:
            self._roll_back()

    def leftovers(self):
        return [name for name, each in self.revisions.items() if each["state"] in ("pending", "invalid")]

    @contextlib.contextmanager
    def someone_elses_lock(self):
        self.revisions["9000"] = {"state": "ays", "message": "by hand"}
        yield
        assert self.revisions.pop("9000")["state"] == "ays"

    def answer(self, method, path, query, body):
        if dig(self.applied, "system", "api", "state") != "enabled":
            raise ConnectionError
        if path[:1] == ["revision"]:
            return self._revision(method, path[1:], body)
        revision = query.get("rev", ["operational"])[0]
        if method == "GET":
            return self._get(revision, path, query)
        if self.revisions.get(revision, {}).get("state") != "pending" or path:
            raise Refusal(400, f"revision {revision} cannot be changed")
        tree = {} if method == "DELETE" else patched(self.trees[revision], body)
        if faults := schema_of(int(self.release.split(".")[1])).faults(tree):
            raise Refusal(400, f"Error at {faults[0]} in {json.dumps(body)}")
        self.trees[revision] = _encrypted(self.respell(tree))
        return None if method == "DELETE" else body

    def _get(self, revision, path, query):
        if revision == "operational":
            version = {"product-release": self.release}
            system = {"hostname": self.applied["system"]["hostname"], "uptime": int(self.uptime())}
            system |= version if self.release.startswith("5.11") else {"version": version}
            tree = patched({"system": system, "platform": {"serial-number": SERIAL}}, self.state)
        else:
            assert query["filled"] == ["false"], "the stand-in knows no defaults"
            tree = _shown({"applied": self.applied, "startup": self.saved, **self.trees}[revision])
        if (found := dig(tree, *path)) is None:
            raise Refusal(404, "The requested item does not exist.")
        if "include" in query:
            parts = [_included(found, each.strip("/").split("/")) for each in query["include"]]
            return functools.reduce(patched, parts)
        if path[-1:] == ["route"]:  # the list names only each route's group of next hops
            found = copy.deepcopy(found)
            for route in found.values():
                for entry in route["route-entry"].values():
                    entry.pop("via-entry", None)
        return found

    def _revision(self, method, path, body):
        if not path and method == "POST":
            name = str(next(self._numbers))
            self.trees[name], self.revisions[name] = self.applied, {"state": "pending"}
            return {name: self.revisions[name]}
        if not path:
            return self.revisions
        if (revision := self.revisions.get(name := path[0])) is None:
            raise Refusal(404, "The requested item does not exist.")
        if method == "DELETE":
            del self.revisions[name], self.trees[name]
            return None
        if method == "PATCH":
            self._move(name, revision, body)
        shown = dict(revision)
        if method == "GET":
            self._advance(name, revision)
        return shown

    def _move(self, name, revision, body):
        moves = {
            "pending": ["apply"],
            "confirm": ["confirm_yes", "confirm_no"],
            "ignore_fail": ["ignore_fail_no"],
        }
        if body["state"] not in (["save"] if name == "applied" else moves.get(revision["state"], [])):
            raise Refusal(400, f"{revision['state']} cannot become {body['state']}")
        revision |= body

    def _advance(self, name, revision):
        """NVUE works in the background. Here a revision takes one step each time that it is asked about."""
        state = revision["state"]
        if state == "apply" and self._undo:
            return  # it waits its turn
        if state in _ON_THE_WAY[:-1]:
            revision["state"] = _ON_THE_WAY[_ON_THE_WAY.index(state) + 1]
        elif state == "reloading":
            self._apply(name, revision)
        elif state == "confirm_yes":
            self._undo, revision["state"] = None, "applied"
        elif state == "confirm_no":
            self._roll_back()
        elif state == "ignore_fail_no":
            revision["state"] = "apply_fail"
        elif state == "save":
            self.saved, revision["state"] = self.applied, "saved"

    def _apply(self, name, revision):
        if self.ends_in:
            issue = {"1": {"severity": "error", "message": "Unable to reload switchd"}}
            revision |= {"state": self.ends_in, "transition": {"issue": issue}}
            self.ends_in = ""
            return
        before, self.applied = self.applied, self.trees[name]
        if any(
            dig(each, "system", "config", "auto-save", "state") != "disabled"
            for each in (before, self.applied)
        ):
            self.saved = self.applied
        seconds = dig(revision, "state-controls", "confirm") if self.has_timer else None
        self._undo = seconds and (name, before, self.uptime() + seconds)
        revision["state"] = "confirm" if seconds else "applied"

    def _roll_back(self):
        (name, self.applied, _), self._undo = self._undo, None
        self.revisions[name]["state"] = "confirm_fail"


class _Rest(http.server.BaseHTTPRequestHandler):
    def serve(self):
        box, url = self.server.box, urlsplit(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        box.logins.append(login := base64.b64decode(self.headers["Authorization"].split()[1]).decode())
        if not box.lets_in(login):
            return self.send_error(401)
        path = [unquote(each) for each in url.path.removeprefix("/nvue_v1").split("/") if each]
        request = f"{self.command} {self.path} {body}"
        with box.mutex:
            box.tick()
            box.note(request)
            try:
                answer = box.answer(self.command, path, parse_qs(url.query), json.loads(body or "{}"))
                status, reply = (204, "") if answer is None else (200, json.dumps(answer))
            except Refusal as refusal:
                status, reply = (
                    refusal.status,
                    json.dumps({"detail": refusal.detail, "status": refusal.status}),
                )
        sent, _ = box.spoil(request, reply)
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply) if sent else 0))
        self.end_headers()
        self.wfile.write(sent.encode())

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
