"""Small tenant networks written from a few choices, and seeded random changes to them."""

import dataclasses
import json
import random
from dataclasses import dataclass, field

from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_controller.planning import make_plan, platform_impact
from netwright_controller.planning.plan import Request

FABRIC = """\
schema: 1
network: test
defaults: {hardware: sw-32x100g, platform: PLATFORM}
roles:
  leaf: {tier: 0}
  spine: {tier: 1, asn: per-block}
blocks:
  site:
    switches: {leaf: {count: LEAVES, pairs: true}, spine: 2}
    hosts:
      dual: {per_pair: leaf, count: 2}
      node: {per_pair: leaf, count: 1}
      single: {per: leaf, count: 1}
    connect:
      - {bipartite: [leaf, spine], speed: 100G}
    attach:
      - {hosts: dual, to: leaf, nics: 2, bond: true, underlay: false}
      - {hosts: node, to: leaf, nics: 2, underlay: false}
      - {hosts: single, to: leaf, underlay: false}
build: site
addresses: {loopbacks: [10.0.0.0/24], links: [10.64.0.0/20]}
"""
# red and blue have the same addresses, so only one of them can reach shared.
OCTETS = {"red": 16, "blue": 16, "green": 18, "shared": 20}
RULES = {
    "no-ssh": [{"action": "deny", "protocol": "tcp", "ports": 22}, {"action": "permit"}],
    "no-web": [{"action": "deny", "protocol": "tcp", "ports": 443}, {"action": "permit"}],
    "closed": [{"action": "deny"}],
}
BONDED = {f"pair{pair}/dual{n}": tenant for pair in (1, 2) for n, tenant in ((1, "red"), (2, "blue"))}


@dataclass(frozen=True)
class Cloud:
    members: dict = field(default_factory=lambda: BONDED)  # each host's tenant
    tagged: dict = field(default_factory=dict)  # a further tenant of some bonded hosts
    numbers: tuple = tuple(OCTETS)  # the tenants, in the order of their VNIs
    vlans: tuple = tuple(OCTETS)
    reaching: tuple = ()  # those that reach shared
    acls: dict = field(default_factory=dict)  # by tenant and direction
    target_asn: int = 65000
    overrides: dict = field(default_factory=dict)
    restarting: str = ""  # a switch that gets a line which its platform takes to be disruptive
    leaves: int = 4
    platform: str = "frr"

    def but(self, **choices):
        return dataclasses.replace(self, **choices)

    def moving(self, host, tenant):
        """No tenant takes the host out."""
        members = {**self.members, host: tenant}
        return self.but(members={name: each for name, each in members.items() if each})

    def _tenant(self, name):
        hosts = [host for host, tenant in self.members.items() if tenant == name]
        tagged = [host for host, tenant in self.tagged.items() if tenant == name and host not in hosts]
        octet, vni = OCTETS[name], 10_000 + 10 * self.numbers.index(name)
        acls = {direction: acl for (tenant, direction), acl in self.acls.items() if tenant == name}
        web = {
            "prefixes": f"172.{octet}.0.0/24",
            "vni": vni + 1,
            "vlan": 100 + self.vlans.index(name),
            **acls,
        }
        web |= {"hosts": [host for host in hosts if "node" not in host], "tagged": tagged}
        pods = {
            "prefixes": f"172.{octet}.1.0/24",
            "routed": True,
            "bgp": {"loopbacks": f"172.{octet}.2.0/24"},
        }
        pods |= {"hosts": [host for host in hosts if "node" in host], **acls}
        return {
            "vni": vni,
            "subnets": {"web": web, "pods": pods},
            "reaches": ["shared"] * (name in self.reaching),
        }

    @property
    def intent(self):
        sections = {"overrides": self.overrides, "acls": RULES}
        sections["overlay"] = {"target_asn": self.target_asn}
        sections["tenants"] = {name: self._tenant(name) for name in OCTETS}
        if self.restarting:
            sections["snippets"] = [
                {
                    "name": "odd",
                    "platform": "frr",
                    "switches": self.restarting,
                    "text": "zebra dplane limit 300\n",
                }
            ]
        fabric = FABRIC.replace("LEAVES", str(self.leaves)).replace("PLATFORM", self.platform)
        return fabric + "".join(f"{key}: {json.dumps(value)}\n" for key, value in sections.items())

    def compiled(self, earlier=None):
        return compile_network(inputs_of({"intent.yaml": self.intent}, {}), earlier and earlier.allocations)


def plan(before, after, failures=None, **request):
    asked = Request(before.gscs, after.gscs, after.model, platform_impact, before.model, **request)
    return make_plan(asked, failures)


def random_change(seed, leaves=4):
    """A network, and what one to four edits make of it."""
    rng = random.Random(seed)
    pairs = range(1, leaves // 2 + 1)
    bonded = [f"pair{pair}/dual{n}" for pair in pairs for n in (1, 2)]
    hosts = [
        *bonded,
        *(f"pair{pair}/node1" for pair in pairs),
        *(f"leaf{2 * pair}/single1" for pair in pairs),
    ]

    def tenant():
        return rng.choice([*OCTETS, "red", "shared", None])

    def swapped(order):
        one, other = rng.sample(order, 2)
        return tuple({one: other, other: one}.get(name, name) for name in order)

    def acl(cloud):
        where = rng.choice(["red", "shared"]), rng.choice(["acl_in", "acl_out"])
        return cloud.but(acls={**cloud.acls, where: rng.choice(["no-ssh", "no-web", "none"])})

    def reaches(cloud):
        return cloud.but(reaching=rng.choice([(), ("red",), ("blue",), ("red", "green"), ("green",)]))

    def override(cloud, settings):
        return cloud.but(overrides={f"leaf{rng.randint(1, leaves)}": settings})

    edits = [
        *[lambda cloud: cloud.moving(rng.choice(hosts), tenant())] * 4,
        lambda cloud: cloud.but(tagged={rng.choice(bonded): rng.choice(["green", "shared"])}),
        lambda cloud: cloud.but(members={h: t for h, t in cloud.members.items() if t != "red"}),
        lambda cloud: cloud.but(members={h: t for h in hosts if (t := tenant())}),
        lambda cloud: cloud.but(numbers=swapped(cloud.numbers)),
        lambda cloud: cloud.but(vlans=swapped(cloud.vlans)),
        lambda cloud: cloud.but(target_asn=65001),
        lambda cloud: override(cloud, {"state": "drained"}),
        lambda cloud: override(cloud, {"asn": 64999}),
        lambda cloud: cloud.but(restarting=f"leaf{rng.randint(1, leaves)}"),
        *[acl, reaches] * 2,
    ]
    before = after = acl(reaches(Cloud({h: t for h in hosts if (t := tenant())}, leaves=leaves)))
    for edit in rng.choices(edits, k=rng.randint(1, 4)):
        after = edit(after)
    return before, after
