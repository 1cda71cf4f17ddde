"""Small random fabrics with tenants. Each is an intent, so the compiler is part of what they test."""

import json
import random

from netwright_compiler.drain import drain_switch
from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_twin.engine import Failures

ACLS = {
    "no-ping": [{"name": "ping", "action": "deny", "protocol": "icmp"}, {"name": "rest"}],
    "low-half": [
        {"name": "web", "protocol": "tcp", "ports": 443},
        {"name": "low", "sources": ["172.16.0.0/23", "172.17.0.0/23", "fd00::/31"]},
    ],
    "no-services": [
        {"name": "far", "action": "deny", "destinations": ["172.20.0.0/16", "172.16.1.0/24", "fd20::/16"]},
        {"name": "rest"},
    ],
    "ipv4-only": [{"name": "four", "sources": "0.0.0.0/0"}],
}


class TenantFabric:
    """A pair of leaves and a single one. The pair is under the spines, or in a pod that aggregates."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.in_pod = rng.random() < 0.35
        self.hosts = self._hosts()
        intent = self._fabric() | {"acls": ACLS, "tenants": self._tenants()}
        self.intent = json.dumps(intent | {"external": self._peers(intent["tenants"])}, indent=1)
        self.built = compile_network(inputs_of({"intent.yaml": self.intent}))
        self.model, self.gscs = self.built.model, self.built.gscs

    def disturbance(self):
        """A leaf that is drained or dead, and perhaps a cut cable, which may be a host's."""
        rng = self.random
        leaf = rng.choice([name for name, gsc in self.gscs.items() if gsc.role in ("leaf", "tor")])
        fate = rng.choice(["warm", "drained", "drained", "dead", "dead"])
        drained = {} if fate == "dead" else {leaf: drain_switch(self.gscs[leaf], fate)}
        ends = [(name, port.name) for name, gsc in self.gscs.items() for port in gsc.ports]
        cut = rng.sample(ends, rng.choice([0, 1, 1]))
        return drained, Failures(frozenset([leaf] if fate == "dead" else []), frozenset(cut))

    def _hosts(self):
        """Groups of one host in each rack, by what they are cabled to."""
        rng = self.random
        pair = {"dual": "bond"} | rng.choice([{"twin": "bond"}, {"node": "bgp"}])
        pair |= {"left": "one"} if rng.random() < 0.6 else {}
        return pair | {"near": "one", "far": rng.choice(["one", "one", "bond"])}

    def _fabric(self):
        rng = self.random

        def rack(switch, *groups):
            hosts, attach = {}, []
            for name in (name for name in groups if name in self.hosts):
                kind = self.hosts[name]
                hosts[name] = {
                    "per_pair" if switch == "leaf" and kind != "one" else "per": switch,
                    "count": 1,
                }
                entry = {"hosts": name, "to": switch, "nics": 1 if kind == "one" else 2, "underlay": False}
                attach.append(entry | {"bond": kind == "bond"} | (self._acl(0.1) if kind != "bgp" else {}))
            return hosts, attach

        pair, lone = rack("leaf", "dual", "twin", "node", "left"), rack("tor", "near", "far")
        self.filtered = {each["hosts"] for each in pair[1] + lone[1] if {"acl_in", "acl_out"} & each.keys()}
        leaves = {"leaf": {"count": 2, "pairs": True}}
        site = {"switches": {"tor": 1}, "hosts": lone[0], "attach": lone[1]}
        blocks = {"site": site}
        if self.in_pod:
            blocks["pod"] = {
                "switches": leaves | {"fabric": rng.choice([1, 1, 2])},
                "hosts": pair[0],
                "attach": pair[1],
                "connect": [{"bipartite": ["leaf", "fabric"]}],
                "aggregate": {"by": "fabric", "backup": False},
            }
            site["contains"] = {"pod": 1}
            site["switches"]["spine"] = 1
            site["connect"] = [{"bipartite": [lower, "spine"]} for lower in ("pod/fabric", "tor")]
        else:
            site["switches"] |= leaves | {"spine": rng.choice([1, 1, 2])}
            site["hosts"] |= pair[0]
            site["attach"] += pair[1]
            site["connect"] = [{"bipartite": [lower, "spine"]} for lower in ("leaf", "tor")]
        tiers = {"leaf": 0, "tor": 0, "fabric": 1, "spine": 2}
        roles = {name: {"tier": tier, "hardware": "sw-32x100g"} for name, tier in tiers.items()}
        roles["spine"]["asn"] = rng.choice(["per-block", "per-switch"])
        pools = {"loopbacks": ["10.0.0.0/16", "2001:db8::/48"], "links": ["10.64.0.0/16", "2001:db8:1::/48"]}
        return {
            "schema": 1,
            "network": "random",
            "roles": roles,
            "blocks": blocks,
            "build": "site",
            "addresses": pools | {"ipv6": rng.random() < 0.5},
            # A busy test machine must not be taken for a dead peer.
            "routing": {"keepalive": 30, "hold": 90, "unnumbered": rng.random() < 0.3},
        }

    def _peers(self, tenants):
        """On one cable with tags, and with the same addresses."""
        rng = self.random
        names = rng.sample(sorted(tenants.keys() - {"services"}), 1) if rng.random() < 0.3 else []
        names += [
            name for name in tenants if name not in (*names, "services") and names and rng.random() < 0.5
        ]
        return {
            f"office-{name}": {
                "switch": "tor1",
                "cable": "outside",
                "tenant": name,
                "vlan": 20 + number,
                "asn": 64500 + number,
                "addresses": ["198.51.100.1/30" if ":" not in first else "2001:db8:ff::1/126"],
                "accept": [f"192.168.{number}.0/24" if ":" not in first else f"2001:db8:f{number}::/48"],
                "export": "to-external",
            }
            for number, name in enumerate(names)
            for first in [next(iter(tenants[name]["subnets"].values()))["prefixes"][0]]
        }

    def _acl(self, chance):
        rng = self.random
        return {rng.choice(["acl_in", "acl_out"]): rng.choice(list(ACLS))} if rng.random() < chance else {}

    def _tenants(self):
        """Red and blue have the same addresses, unless both reach the services."""
        rng = self.random
        clients = rng.choice([[], [], ["red"], ["red"], ["red", "blue"]])
        ranges = {"red": (16, "fd00"), "blue": (17, "fd01") if len(clients) == 2 else (16, "fd00")}
        owners = dict(zip(self.hosts, rng.sample(["red", "blue"] * 3, len(self.hosts)), strict=True))
        owners |= {"near": owners["dual"]}
        if clients:
            ranges["services"] = 20, "fd20"
            owners[rng.choice([name for name in self.hosts if name not in ("dual", "near")])] = "services"
        families = {name: rng.choice([(4,), (4, 6), (4, 6), (4, 6), (6,)]) for name in ranges}
        subnets = {name: {} for name in ranges}

        def prefixes(tenant, number):
            second, start = ranges[tenant]
            both = {4: f"172.{second}.{number}.0/24", 6: f"{start}:{number}::/64"}
            return [both[family] for family in families[tenant]]

        def join(host, tenant, kind, key):
            number = {"web": 1, "db": 2, "gpu": 3, "pods": 4}[kind]
            subnet = subnets[tenant].setdefault(kind, {"prefixes": prefixes(tenant, number)})
            subnet.setdefault(key, []).append(host)
            subnet["routed"] = kind in ("gpu", "pods")
            if kind == "pods":
                subnet["bgp"] = {"loopbacks": prefixes(tenant, 5)}

        for host, cabling in self.hosts.items():
            multihomed = cabling == "bond" and host != "far"
            routed = not multihomed and rng.random() < 0.45
            first = "pods" if cabling == "bgp" else "gpu" if routed else rng.choice(["web", "web", "db"])
            join(host, owners[host], first, rng.choice(["hosts", "hosts", "hosts", "tagged"]))
            other = rng.choice(["red", "blue"]), "gpu" if routed else "db"
            if cabling != "bgp" and other != (owners[host], first) and rng.random() < 0.25:
                join(host, *other, "tagged")
        for subnet in (subnet for each in subnets.values() for subnet in each.values()):
            members = {*subnet.get("hosts", ()), *subnet.get("tagged", ())}
            # An interface takes one ACL in each direction.
            subnet |= {} if subnet["routed"] and members & self.filtered else self._acl(0.2)
        tenants = {name: {"subnets": own} for name, own in subnets.items() if own}
        for name in tenants.keys() & clients:
            tenants[name]["reaches"] = ["services"]
        return tenants
