"""A stand-in for netplan, which needs systemd. It turns the keys that `compile` writes into `ip` commands."""

from collections.abc import Iterator

import msgspec

from netwright_compiler.gsc import family_of


class _Strict(msgspec.Struct, rename="kebab", forbid_unknown_fields=True):
    """A key that is not known here is an error, and is never passed over."""


class _Route(_Strict):
    to: str
    via: str = ""
    scope: str = ""
    metric: int = 0
    table: int = 0


class _Rule(_Strict):
    source: str = msgspec.field(name="from")
    table: int
    priority: int


class _Bonding(_Strict):
    mode: str
    lacp_rate: str
    mii_monitor_interval: int
    transmit_hash_policy: str
    all_members_active: bool


class _Dhcp(_Strict):
    route_metric: int


class _Device(_Strict):
    mtu: int = 0
    addresses: tuple[str, ...] = ()
    routes: tuple[_Route, ...] = ()
    routing_policy: tuple[_Rule, ...] = ()
    dhcp4: bool = False  # the lab has no DHCP server
    dhcp4_overrides: _Dhcp | None = msgspec.field(name="dhcp4-overrides", default=None)
    optional: bool = False  # the lab waits for no NIC
    accept_ra: bool = False
    interfaces: tuple[str, ...] = ()  # of a bond or a VRF
    parameters: _Bonding | None = None
    id: int = 0  # of a VLAN, like the next
    link: str = ""
    table: int = 0  # of a VRF


class Netplan(_Strict):
    version: int
    ethernets: dict[str, _Device] = {}
    bonds: dict[str, _Device] = {}
    vlans: dict[str, _Device] = {}
    vrfs: dict[str, _Device] = {}

    @property
    def devices(self) -> dict[str, _Device]:
        return self.ethernets | self.bonds | self.vlans | self.vrfs


def parse(text: str) -> Netplan:
    return msgspec.yaml.decode(text, type=dict[str, Netplan])["network"]


def commands(plan: Netplan) -> Iterator[str]:
    """For a host whose NICs are down and have no settings. The routes and the rules are apart."""
    for name, bond in plan.bonds.items():
        p = bond.parameters
        assert p, "`compile` gives every bond its parameters"
        yield (
            f"link add name {name} type bond mode {p.mode} lacp_rate {p.lacp_rate}"
            f" miimon {p.mii_monitor_interval} xmit_hash_policy {p.transmit_hash_policy}"
            f" all_slaves_active {p.all_members_active:d}"
        )
        yield from (f"link set dev {nic} master {name}" for nic in bond.interfaces)
    for name, device in plan.devices.items():
        if name in plan.vlans:
            yield f"link add link {device.link} name {name} type vlan id {device.id}"
        if name in plan.vrfs:
            yield f"link add name {name} type vrf table {device.table}"
            yield from (f"link set dev {member} master {name}" for member in device.interfaces)
        yield f"link set dev {name} up" + (f" mtu {device.mtu}" if device.mtu else "")
    for name, device in plan.devices.items():
        yield from (f"address add {address} dev {name}" for address in device.addresses)


def routes(plan: Netplan) -> Iterator[str]:
    for name, device in plan.devices.items():
        for route in device.routes:
            to = {4: "0.0.0.0/0", 6: "::/0"}[family_of(route.via)] if route.to == "default" else route.to
            settings = {
                "via": route.via,
                "dev": "" if name in plan.vrfs else name,
                "scope": route.scope,
                "metric": route.metric,
                "table": route.table or device.table,
            }
            yield f"route replace {to}" + "".join(f" {k} {value}" for k, value in settings.items() if value)


def rules(plan: Netplan, family: int) -> Iterator[str]:
    """`ip` takes a rule's family from its own command line, and not from the rule."""
    for device in plan.devices.values():
        for rule in device.routing_policy:
            if family_of(rule.source) == family:
                yield f"rule add from {rule.source} table {rule.table} pref {rule.priority} protocol static"
