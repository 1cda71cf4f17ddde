"""Diffs, blame, and the network as of a change or a time."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from netwright_compiler.base.errors import BadInput
from netwright_controller.changes import Changes
from netwright_controller.history import showing
from netwright_controller.history.blame import blame
from netwright_controller.history.diffs import diff, touched
from netwright_controller.history.log import parse_time
from netwright_controller.services.draining import drain
from netwright_controller.store import MemoryStore
from tests.controller.changes.networks import BOB, accept, deploy, intent, ntp, propose

NTP = ntp("192.0.2.1")


def day(number):
    return datetime(2030, 1, 1, tzinfo=UTC) + timedelta(days=number - 1)


@pytest.fixture(scope="module")
def store():
    days = map(day, range(1, 99))
    store = MemoryStore("dc1", lambda: next(days))
    accept(store, intent(2))
    accept(store, intent(3), BOB)
    accept(store, intent(3, extra=NTP))
    accept(store, intent(3, extra=f"{NTP}# a comment\n"))
    propose(store, intent(3, extra=f"{NTP}# a comment\nwrong: 1\n"))
    drain(store, ["spine1"], BOB)
    deploy(store, 2)
    return store


def test_a_diff_shows_which_levels_moved(store):
    def moved(number):
        return [level for level, total in diff(store, number).totals.items() if total]

    assert moved(1) == moved(2) == moved(6) == ["intent", "model", "gsc", "native"]
    assert moved(3) == ["intent", "gsc", "native"]
    assert moved(4) == moved(5) == ["intent"]
    assert (diff(store, 4).native, diff(store, 5).native) == ((), None)


def test_an_added_leaf_at_each_level(store):
    found = diff(store, 2)
    assert [line[0] for line in found.intent[0].text.splitlines() if line[0] in "+-"] == ["-", "+"]
    assert [(each.action, each.kind) for each in found.model] == [
        ("added", "switch"),
        *[("added", "link")] * 2,
    ]
    assert any("+ ports[" in each.text for each in found.gsc if each.switches == ("spine1",))
    assert {each.switches: each.action for each in found.native} == {
        (name,): action for name, action in touched(store, 2).items()
    }
    assert touched(store, 2) == {"leaf3": "added", "spine1": "changed", "spine2": "changed"}
    assert touched(store, 1, 2)["leaf3"] == "removed"


def test_identical_switch_diffs_are_one_entry(store):
    ((gsc,), (native,)) = diff(store, 3).gsc, diff(store, 3).native
    assert gsc.switches == native.switches == ("leaf1", "leaf2", "leaf3", "spine1", "spine2")
    assert gsc.text == '~ management.ntp: [] -> ["192.0.2.1"]\n'
    assert "+ntp server 192.0.2.1\n" in native.text
    assert native.impact == "hitless"


def test_a_diff_is_paged_and_narrowed(store):
    whole, page = diff(store, 3, 0), diff(store, 3, 0, levels=["native"], offset=1, limit=2)
    assert (page.native, page.totals, page.model) == (whole.native[1:3], {"native": 5}, None)
    narrowed = diff(store, 2, switches={"spine1"})
    assert (narrowed.totals["model"], [each.switches for each in narrowed.native]) == (1, [("spine1",)])


def test_blame_leads_to_the_change_the_author_and_the_entry(store):
    def blamed(switch, text):
        return {(line.change, line.author) for line in blame(store, 6, switch, text).lines}

    assert blamed("spine2", "hostname") == {(1, "ann")}
    assert blamed("spine2", "10.64.0.11") == blamed("leaf3", "hostname") == {(2, "bob")}
    assert blamed("spine1", "-drained") == {(6, "bob")}
    (line,) = blame(store, 6, "leaf1", "192.0.2.1").lines
    assert (line.change, line.entry) == (3, "ntp: [192.0.2.1]")
    (header,) = blame(store, 6, "spine2", "Ethernet3/1").lines
    assert (header.change, "bipartite" in header.entry) == (2, True)
    (unused,) = blame(store, 6, "spine2", "Ethernet30/1").lines
    assert (unused.change, unused.exact) == (1, False)
    everything = blame(store, 4, "spine1")
    assert [change.number for change in everything.changes] == [3, 2, 1]
    assert all(line.intent for line in everything.lines)


def test_the_network_as_of_a_change_or_a_time(store):
    assert showing.network_at(store, Changes(store).head_at(day(1))).roles == {"leaf": 2, "spine": 2}
    assert Changes(store).head_at(day(5)) == 4
    assert showing.deployed_at(store, "production", day(7)) == 2
    assert showing.details(store, 2).deployed_on == ("production",)
    assert [showing.switch_at(store, n, "spine1").switch.state for n in (4, 6)] == ["live", "drained"]
    for wrong in (
        lambda: Changes(store).head_at(day(0)),
        lambda: showing.deployed_at(store, "production", day(6)),
        lambda: showing.switch_at(store, 1, "leaf3"),
        lambda: showing.network_at(store, 5),
        lambda: blame(store, 6, "leaf1", "no such line"),
        lambda: parse_time("01/02/2030", end_of_day=True),
    ):
        with pytest.raises(BadInput):
            wrong()


@pytest.mark.parametrize("text", ["2030-01-02", "2030-01-02 00:00:00 UTC", "2030-01-02t01:00+01:00"])
def test_times_as_people_write_them(text):
    assert parse_time(text, end_of_day=False) == day(2)
    assert parse_time(text, end_of_day=True) > day(2)


SETTINGS = """
routing:
  password: fabric-v1
management:
  ntp: [192.0.2.1]
  syslog:
    - 192.0.2.2
    - 192.0.2.1
overrides:
  leaf:
    vlan: 100
    dhcp_relays: [192.0.2.9]
  leaf1:
    services: [10.200.0.0/24]
    management:
      addresses: [192.0.2.10/24]
      gateways: [192.0.2.1]
external:
  isp:
    switch: leaf1
    asn: 64500
    mtu: 4000
    password: isp-v1
"""


@pytest.mark.parametrize("platform", ["eos", "junos", "nxos", "frr", "sonic", "cumulus"])
def test_blame_finds_the_setting_or_says_that_it_did_not(platform):
    store = MemoryStore("dc1")
    accept(store, intent(1, 1, SETTINGS, platform=platform, ipv6=False))
    lines = blame(store, 1, "leaf1").lines

    def entries(pattern):
        return {(line.entry, line.exact) for line in lines if re.search(pattern, line.text)}

    assert entries(r"192\.0\.2\.9") == {("dhcp_relays: [192.0.2.9]", True)}
    if platform != "cumulus":  # there the address has a line to itself
        assert entries(r"(0/0|gateway|gwaddr).*192\.0\.2\.1") == {("gateways: [192.0.2.1]", True)}
    assert {entry for entry, _ in entries(r"192\.0\.2\.1\b")} == {
        "gateways: [192.0.2.1]",
        "ntp: [192.0.2.1]",
        "- 192.0.2.1",
    }
    assert entries("fabric-v1") == {("password: fabric-v1", True)}
    assert entries("isp-v1") == {("password: isp-v1", True)}
    assert entries(r"mtu.*\b40(00|14)") == {("mtu: 4000", True)}
    ((fallback, exact),) = entries("host-?name")
    assert "$leaves" in fallback and not exact


POLICY = """
routing:
  bfd: {interval_ms: 250}
peerings:
  - {between: [leaf, spine], export: {leaf: mine}}
policies:
  mine:
    - {name: first, prefixes: pools, med: 4711}
    - {name: second, med: 4712}
management:
  dns: [192.0.2.53]
"""


@pytest.mark.parametrize("platform", ["eos", "junos", "nxos", "sonic", "cumulus"])
def test_blame_follows_values_and_needs_no_keyword(platform):
    store = MemoryStore("dc1")
    accept(store, intent(1, 1, POLICY, platform=platform, ipv6=False))
    lines = blame(store, 1, "leaf1").lines

    def entries(pattern):
        return {line.entry for line in lines if re.search(pattern, line.text)}

    assert entries(r"\b4711\b") == {"- {name: first, prefixes: pools, med: 4711}"}
    assert entries(r"\b4712\b") == {"- {name: second, med: 4712}"}
    assert entries(r"\b250\b") == {"bfd: {interval_ms: 250}"}
    assert entries(r"192\.0\.2\.53") == {"dns: [192.0.2.53]"}
    assert not any("dns" in entry for entry in entries("host-?name"))
