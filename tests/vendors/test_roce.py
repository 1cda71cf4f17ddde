"""Headroom, the watchdog and load balancing, from the intent to each platform's text."""

import re

import pytest

from netwright_compiler.gsc.headroom import headroom_kb, in_flight
from netwright_vendors.api import registry
from netwright_vendors.api.platform import Impact
from netwright_vendors.api.rendering import render_all
from netwright_vendors.platforms.nxos import releases
from tests.compiler.intents import build, refusal
from tests.compiler.test_hardware import line_of, site

TOMAHAWK = "arista-7060x6-64pe"


def fabric(profile="", *, length="20m", model=TOMAHAWK, extra="", **more):
    roce = f"defaults: {{roce: ai}}\nroce_profiles:\n  ai: {{{profile}}}\n{extra}"
    connect = f"speed: 400G, length: {length}"
    return site(model, spine=model, attach="speed: 400G", connect=connect, extra=roce, **more)


def config(text, platform):
    compiled = build(text, platform=platform)
    return render_all(compiled.gscs, compiled.sources)["leaf1"]


def flat(text, platform):
    """The canonical form, in which each line has its parents."""
    return registry.platform(platform).canonical(config(text, platform))


def change(platform, old, new):
    return registry.platform(platform).diff(config(old, platform), config(new, platform))


def test_headroom_holds_a_round_trip_the_peers_reaction_and_two_frames():
    # 100 m is 1 us there and back, or 50,000 bytes at 400G. The peer may take 905 quanta of 64 bytes.
    assert in_flight(400, 100, 9000) == 50_000 + 57_920 + 2 * 9022
    assert headroom_kb(400, 100, 9000) == 247
    assert in_flight(25, 2, 1500) == 62 + 5120 + 2 * 1522


@pytest.mark.parametrize(
    ("platform", "lines"),
    [
        (
            "eos",
            [f"ingress headroom bytes {headroom_kb(400, 500, 9100) * 1024}", "mmu queue profile ai apply"],
        ),
        (
            "junos",
            [
                "ai-500m input cable-length 500",
                "mru 9122",
                "et-0/0/3 congestion-notification-profile ai-500m",
                "et-0/0/0 congestion-notification-profile ai\n",
            ],
        ),
        ("nxos", [f"pause buffer-size {12_480 + 638 * 1024} ", "service-policy type queuing input ai-638k"]),
        ("sonic", ["Ethernet16: 450m"]),
    ],
)
def test_a_long_cable_gets_its_headroom_unasked(platform, lines):
    text = flat(fabric(length="450m"), platform)
    assert [line for line in lines if line not in text] == []


@pytest.mark.parametrize("platform", ["eos", "junos", "nxos"])
def test_other_cables_are_sized_only_when_asked(platform):
    sized = re.compile("ingress headroom|cable-length|pause buffer-size")
    assert not sized.search(flat(fabric(length="100m"), platform))
    assert not sized.search(flat(fabric(length="450m", model="sw-64x800g"), platform))
    asked = fabric("headroom_by_cable: true", model="sw-64x800g")
    assert sized.search(flat(asked, platform))
    for old, new in (("20m", "90m"), ("true", "true, mtu: 4200")):
        assert sized.search(diff := change(platform, asked, asked.replace(old, new)).text) or "mru" in diff
    assert change(platform, asked, asked.replace("20m", "90m")).impact == Impact.LINK_FLAP
    assert change(platform, asked, asked.replace("20m", "30m")).impact == Impact.NONE


TUNED = "watchdog: {detection_ms: 300, recovery_ms: 2000}"


@pytest.mark.parametrize(
    ("platform", "lines", "running"),
    [
        ("eos", ["default timeout 0.3\n", "default recovery-time 2\n", "action drop"], "pause watchdog"),
        ("junos", ["poll-interval 100", "detection 3", "recovery 2000"], "pfc-watchdog"),
        ("nxos", ["shutdown-multiplier 3", "auto-restore multiplier 20"], "watch-dog"),
        ("sonic", ["detection_time: 300", "restoration_time: 2000", "POLL_INTERVAL: 300"], "detection_time"),
    ],
)
def test_the_watchdog_is_tuned_or_turned_off_hitlessly(platform, lines, running):
    text = flat(fabric(TUNED), platform)
    assert [line for line in lines if line not in text] == []
    assert running not in "".join(config(fabric("watchdog: false"), platform).values())
    for profile in (TUNED, "watchdog: false"):
        assert change(platform, fabric(), fabric(profile)).impact == Impact.HITLESS


@pytest.mark.parametrize(
    ("platform", "profile", "line", "impact"),
    [
        ("eos", "dynamic", "ip hardware fib load-balance distribution dynamic", Impact.LINK_FLAP),
        ("junos", "dynamic, flowlet_us: 128", "ecmp-dlb flowlet inactivity-interval 128", Impact.LINK_FLAP),
        ("junos", "per-packet", "ecmp-dlb per-packet", Impact.LINK_FLAP),
        ("nxos", "dynamic, flowlet_us: 600", "flowlet-aging 600", Impact.RELOAD),
        ("nxos", "per-packet", "mode per-packet", Impact.RELOAD),
    ],
)
def test_load_balancing_and_what_turning_it_on_or_off_disturbs(platform, profile, line, impact):
    balanced = fabric(f"load_balancing: {profile}")
    assert line in flat(balanced, platform)
    assert (
        change(platform, fabric(), balanced).impact == change(platform, balanced, fabric()).impact == impact
    )


def test_nxos_balances_over_its_uplinks_however_it_prints_them_and_needs_a_release_for_it():
    platform, sent = registry.platform("nxos"), config(fabric("load_balancing: dynamic"), "nxos")
    [(file, text)] = sent.items()
    assert "  dlb-interface Eth1/3,Eth1/4\n" in text
    assert platform.diff(sent, {file: text.replace("Eth1/3,Eth1/4", "Eth1/3-4\n  mode flowlet")}).text == ""
    assert platform.diff(sent, {file: text.replace("Eth1/3,Eth1/4", "Eth1/3")}).impact == Impact.RELOAD
    assert [need.release for need in releases.needs(platform.parse(text))] == [(10, 5)]


def test_junos_balances_as_junipers_validated_design_does(reference_data):
    platform = registry.platform("junos")
    theirs = (reference_data / "jvd/aiml_multitenancy_backend/leaf1_qfx5240-64od.conf").read_text()
    ours = flat(fabric("load_balancing: dynamic, flowlet_us: 128"), "junos").splitlines()
    ours = {line for line in ours if "forwarding-options" in line}
    assert len(ours) == 5
    assert ours <= set(platform.canonical({platform.file: theirs}).splitlines())


OTHER = "  plain: {watchdog: false}\noverrides: {spine1: {roce: plain}}"


def test_the_ends_of_a_link_may_differ_in_what_is_each_switchs_own_affair():
    gscs = build(fabric("load_balancing: dynamic, headroom_by_cable: true", extra=OTHER)).gscs
    assert (gscs["leaf1"].roce.load_balancing, gscs["spine1"].roce.load_balancing) == ("dynamic", "hash")


FAR = "media: {zr: {speed: 400G, reach: 120km, connector: lc}}"
REFUSED = [
    ("eos", fabric("load_balancing: dynamic", model="nvidia-sn4700"), "which nvidia-sn4700 lacks", "ai:"),
    ("sonic", fabric("load_balancing: dynamic"), "sonic cannot render load-balancing", "ai:"),
    ("fboss", fabric(TUNED), "fboss cannot render pfc-watchdog", "ai:"),
    ("eos", fabric("load_balancing: per-packet"), "per-packet load balancing is not rendered", "ai:"),
    ("eos", fabric("load_balancing: dynamic, flowlet_us: 64"), "idle time of flowlets", "ai:"),
    ("junos", fabric("load_balancing: dynamic, flowlet_us: 8"), "a flowlet's idle time", "ai:"),
    ("nxos", fabric("load_balancing: dynamic", extra=OTHER), "only toward switches that run it", "ai:"),
    (
        "nxos",
        fabric("load_balancing: dynamic", extra="overrides: {leaf1: {release: '10.4.2'}}"),
        "has no dynamic",
        "ai:",
    ),
    ("eos", fabric("flowlet_us: 64"), "and no flowlets", "ai:"),
    ("eos", fabric("watchdog: {detection_ms: 15}"), "in steps of 10, not 15", "ai:"),
    ("junos", fabric("watchdog: {detection_ms: 250}"), "not after 250 ms", "ai:"),
    ("nxos", fabric("watchdog: {action: forward}"), "cannot forward the packets", "ai:"),
    ("sonic", fabric("watchdog: {recovery_ms: 50}"), "from 100 to 60000, not 50", "ai:"),
    ("eos", fabric("watchdog: {enabled: false, recovery_ms: 50}"), "a watchdog that is off", "ai:"),
    ("eos", fabric(length="90km", extra=FAR), "has a buffer of 161,792", "90km"),
    ("fboss", fabric("headroom_kb: 64"), "too little for the 20 m cable at 400G to spine1", "ai:"),
    ("fboss", fabric("headroom_kb: 900, headroom_by_cable: true"), "has both", "ai:"),
]


@pytest.mark.parametrize(("platform", "text", "cause", "marked"), REFUSED, ids=[each[2] for each in REFUSED])
def test_what_cannot_be_had_has_its_line_its_cause_and_a_fix(platform, text, cause, marked):
    error = refusal(config, text, platform)
    assert cause in error.message
    assert error.help
    assert marked in line_of(error, text)
