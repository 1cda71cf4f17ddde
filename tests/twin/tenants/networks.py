"""Networks with tenants, and edits to their GSCs."""

from functools import cache

from msgspec.structs import replace

from netwright_compiler.intent.inputs import inputs_of
from netwright_compiler.pipeline import compile_network
from netwright_twin.engine import Failures, Network
from netwright_twin.overlay import Overlay
from netwright_twin.verify import verify
from tests.compiler import tenancy

# Three tiers. The fabric switches announce only their pod's aggregate to the spines.
PODS = """
schema: 1
network: pods
params: {backup: true, bonded: true, pods: 2, leaves: 4}
defaults: {platform: frr}
roles:
  rack: {tier: 0, hardware: sw-32x100g}
  fabric: {tier: 1, hardware: sw-32x100g}
  spine: {tier: 2, hardware: sw-32x100g, asn: per-block}
blocks:
  pod:
    switches: {rack: {count: $leaves, pairs: true}, fabric: 2}
    hosts:
      server: {per_pair: rack, count: 2}
      single: {per: rack, count: 1}
    connect: [{bipartite: [rack, fabric], speed: 100G}]
    attach:
      - {hosts: server, to: rack, nics: 2, bond: $bonded, underlay: false}
      - {hosts: single, to: rack, underlay: false}
    aggregate: {by: fabric, backup: $backup}
  plane: {switches: {spine: 1}}
  site:
    contains: {pod: $pods, plane: 2}
    connect: [{bipartite: [pod/fabric, plane/spine], align: {fabric: plane}, speed: 100G}]
build: site
addresses: {ipv6: false, loopbacks: 10.0.0.0/16, links: 10.64.0.0/16}
tenants:
  tenant:
    count: 2
    subnets:
      main:
        prefixes: 172.16.0.0/24
        hosts: server
        routed: $(not bonded)
        bgp: {when: $(not bonded), loopbacks: 172.17.0.0/24}
  shared:
    subnets:
      near: {prefixes: 172.20.0.0/24, hosts: pod1/rack/single}
      far: {prefixes: 172.21.0.0/24, routed: true, hosts: pod2/rack/single}
"""


@cache
def cloud(extra="", tenants=tenancy.TENANTS):
    return tenancy.cloud(tenants + extra)


@cache
def bordered():
    return tenancy.bordered()


@cache
def pods(**settings):
    return compile_network(inputs_of({"intent.yaml": PODS}, settings))


def overlay_of(built, edits=None, switches=(), links=()):
    network = Network(built.gscs | (edits or {}), Failures(frozenset(switches), frozenset(links)))
    return Overlay(network, built.model)


def endpoint(overlay, host, tenant=None, family=4):
    own = overlay.hosts.of_host[host]
    return next(each for each in own if each.family == family and tenant in (None, each.tenant))


def verified(built, edits=None, **options):
    return verify(built.model, built.gscs | (edits or {}), sources=built.sources, **options)


def each(field, matches, edit):
    """Edits the members of one of a GSC's tuples. An edit that gives None removes the member."""

    def edited(gsc):
        old = getattr(gsc, field)
        new = tuple(filter(None, (edit(member) if matches(member) else member for member in old)))
        assert new != old
        return replace(gsc, **{field: new})

    return edited


def vrf_of(gsc, name):
    return next(vrf for vrf in gsc.vrfs if vrf.name == name)


def vlan_of(gsc, tenant, gateway="172.16.1.1/24"):
    return next(vlan for vlan in gsc.vlans if vlan.vrf == tenant and gateway in vlan.gateways)


def port_to(gsc, host):
    return next(port for port in gsc.ports if port.peer == host)
