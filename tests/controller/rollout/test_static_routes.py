"""Static routes are added, changed and removed on simulated switches of every platform."""

import pytest

from netwright_controller.history.blame import blame
from tests.controller.rollout.world import INTENT, World

PLATFORMS = ("frr", "sonic", "eos", "junos", "nxos", "fboss", "cumulus")
HOSTS = """\
    hosts: {server: {per: leaf, count: 1}}
    attach: [{hosts: server, to: leaf, speed: 100G}]
"""
RACKS = INTENT.replace("serves: true", "vlan: 10").replace("    connect:", HOSTS + "    connect:")


def routes(platform, hop):
    return f"""\
static_routes:
  - {{switches: leaf1, prefix: 198.51.100.0/24, next_hop: {hop}, announce: {platform != "fboss"}}}
  - {{switches: leaf1, prefix: "2001:db8:900::/48", next_hop: "2001:db8:100::9"}}
  - {{switches: leaf1, prefix: 203.0.113.0/24, discard: true}}
  - {{switches: leaf2, prefix: 203.0.113.0/24, discard: true}}
"""


def deployed(platform):
    world = World()
    world.roll(world.submit(intent=RACKS, platform=platform))
    return world


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_route_is_added_changed_and_removed(platform):
    world = deployed(platform)
    for hop in ("10.128.0.9", "[10.128.0.10, 10.128.0.11]"):
        change = world.submit(routes(platform, hop), intent=RACKS, platform=platform)
        outcome = world.roll(change)
        assert outcome.state == "completed", outcome.reason
        assert world.runs(change)
        assert not any(wave.action == "drain" for wave in outcome.waves)
    change = world.submit(intent=RACKS, platform=platform)
    refused = world.roll(change)
    assert (refused.state, refused.code) == ("refused", "consent")
    assert "198.51.100.0/24, 2001:db8:900::/48 is no longer delivered" in refused.reason
    assert world.roll(change, accept=["outage"]).state == "completed"
    assert world.runs(change)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_blame_names_the_entry_of_each_route(platform):
    world, text = World(), routes(platform, "10.128.0.9")
    change = world.submit(text, intent=RACKS, platform=platform)
    entries = text.splitlines()
    for switch, prefix, entry in (
        ("leaf1", "198.51.100.0", 1),
        ("leaf1", "2001:db8:900::", 2),
        ("leaf1", "203.0.113.0", 3),
        ("leaf2", "203.0.113.0", 4),
    ):
        # The line of the prefix list `pools` is blamed on the term that uses the list, like its other lines.
        lines = [
            each for each in blame(world.store, change, switch, prefix).lines if "pools" not in each.entry
        ]
        assert {line.entry for line in lines} == {entries[entry].strip()}
