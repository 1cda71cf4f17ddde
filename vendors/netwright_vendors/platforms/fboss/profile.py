"""The facts about FBOSS: what it can do, and how other tools run and read it."""

import json

from netwright_vendors.api.platform import Capabilities, Config, InterfaceNames
from netwright_vendors.api.profile import Profile
from netwright_vendors.platforms.fboss.switch.model import AGENT

CAPABILITIES = Capabilities(
    features=frozenset(
        {"bgp", "confederation", "aggregates", "as-path-lists", "openr", "dsf", "breakout", "vlan"}
        | {"dhcp-relay", "roce", "roce-headroom", "management-acl", "ntp", "dns", "syslog", "lldp"}
        | {"max-prefixes", "snippets", "unmanaged", "static-routes", "local-as", "graceful-restart"}
    ),
    port_naming="eth1/7/1, eth1/7/5",
    interfaces=InterfaceNames("loopback", "loopback"),
    max_name=255,
    max_hostname=63,
    reserved=frozenset(),
    offline_check="JSON and its references",
    atomic_replace=False,
    commit_timer=True,
    fenced=True,
    rollback="the switch restores the files that it ran before",
    checked_against="its Thrift schemas; the driver, a stand-in",
)


def _trial(running: Config) -> tuple[Config, Config] | None:
    agent = json.loads(running.get(AGENT, "{}"))
    for port in agent.get("sw", {}).get("ports", ())[:1]:
        port["description"] = "netwright-contract"
        return {**running, AGENT: json.dumps(agent)}, {**running, AGENT: "bogus line\n"}
    return None


PROFILE = Profile(
    counts_confederation_segment=True, keeps_static_routes=True, nornir_platform="linux", trial=_trial
)
