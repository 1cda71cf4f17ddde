"""A small site with pods, racks, GPU servers, storage and an out-of-band network."""

from tests.compiler.intents import build, refusal

SITE = """
schema: 1
network: ams1
params: {pods: 2, racks: 2, nodes: 2, spines: 2, stores: 3}
hardware:
  copper: {cages: 16, speeds: [1G, 10G], lanes: 1}
defaults: {hardware: sw-32x400g, platform: eos}
roles:
  lf: {tier: 0}
  blf: {tier: 0}
  stl: {tier: 0}
  sp: {tier: 1}
  oob: {tier: 0, hardware: copper, vlan: 10}
  oobsp: {tier: 1, hardware: copper}
blocks:
  rack:
    params: {nodes: $nodes}
    switches: {lf: 2, oob: 1}
    hosts: {node: {count: $nodes}}
    attach:
      - {hosts: node, to: lf, nics: 2, speed: 400G}
      - {hosts: node, to: oob, nic: bmc, speed: 1G}
  pod:
    params: {racks: $racks}
    place: row
    switches: {blf: 2}
    contains: {rack: $racks}
    attach: [{hosts: rack/node, to: blf, nic: gpu, nics: 2, speed: 400G}]
  storage:
    switches: {stl: 1}
    hosts: {store: {count: $stores}}
    attach: [{hosts: store, to: stl, speed: 400G}]
  site:
    switches: {sp: $spines, oobsp: 2}
    contains: {pod: $pods, storage: 1}
    connect:
      - {bipartite: [pod/rack/lf | pod/blf | storage/stl, sp], speed: 400G}
      - {bipartite: [pod/rack/oob, oobsp], speed: 10G}
build: site
addresses: {loopbacks: [10.0.0.0/22], links: [10.1.0.0/16], services: [10.32.0.0/12]}
"""


def edited(*pairs, text=SITE):
    """Each old text, which must be there, is followed by its replacement."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


RACKED = edited(
    *("  rack:\n", "  rack:\n    place: rack\n"),
    *("{count: $nodes}", "{count: $nodes, height: 8}"),
    *("{count: $stores}", "{count: $stores, height: 2, per_rack: 2}"),
)
MANAGED = edited("platform: eos}", "platform: eos, out_of_band: oob, management: {vrf: mgmt}}", text=RACKED)


def fault(text, after=None, **options):
    """The code, the line and the message with its help, of the one error."""
    [found] = refusal(build, text, after, **options).diagnostics
    assert found.help
    return found.code, found.excerpt.strip(), f"{found.message}; {found.help}"


def by_path(compiled):
    return {each.path: each for each in (*compiled.model.switches, *compiled.model.hosts)}
