"""Front-panel ports: what each is cabled to, its speed, its MTU and its addresses."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from string import digits
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from netwright_compiler.base.sources import Location
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.provenance import Entries, Named, SwitchSources, Variant, given
from netwright_compiler.features.roce import lossless_mtu
from netwright_compiler.gsc import Gsc, Level, Port, PortKind, State, management_peer
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Section, key

if TYPE_CHECKING:
    from netwright_compiler.intent.sections import Settings
    from netwright_compiler.topology.parts import End

Panels = Annotated[int, v.whole(0, 16)]
_CABLE_KEYS = {name: name for name in ("mtu", "speed", "description")}


class Cabling(Section):
    speed: v.Speed | None = key("By default, the highest that both ends have.", None)
    state: State = key("The lifecycle state.", "live")
    mtu: v.Mtu | None = key("In place of the switches' own.", None)
    length: v.Length | None = key("In place of the length from `distances`.", None)
    panels: Panels | None = key("In place of the patch panels from `distances`.", None)
    medium: v.Label = key("By default, the medium of shortest reach that will do.", "")
    lossless: v.Flag = key("False keeps the RoCE profile off these ports.", True)
    description: v.Line = key("The ports' description, in place of the far end's name.", "")


class InterfacesFeature(Feature):
    def build(self, switch: Switch) -> None:
        settings = switch.device.settings
        mtu = lossless_mtu(settings, self.document) if settings.roce in self.document.roce_profiles else 0
        switch.fields["ports"] = tuple([_port(end, settings, mtu) for end in switch.ends])

    def record_network(self) -> Entries:
        """Cables to hosts are too many to list, so `record_switch` records them by kind."""
        topology = self.context.topology
        named = {each.name for each in topology.servers.values() if each.has_own_name}
        return {
            f"switch:{end.device.name}:port {end.port}": end.spec.at
            for end in topology.attachments
            if not end.attach or end.overridden or end.peer in named
        }

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        settings = switch.device.settings
        found = given(settings, {"breakout": "port_map", "switch-mtu": "mtu"})
        for end in switch.device.ends:
            if end.attach and not end.overridden:
                found[_host_key(end.key.partition("#")[0].replace("/", "-"), end.peer_port)] = end.spec.at
        for spec in switch.device.specs:
            found |= {f"{name} {spec.at}": at for name, at in given(spec, _CABLE_KEYS).items()}
        largest = max([0, *(port.mtu for port in gsc.ports), *(vlan.mtu for vlan in gsc.vlans)])
        for each in (settings, self.document.roce_profiles.get(settings.roce), *switch.device.specs):
            if each and each.mtu == largest:
                found |= given(each, {"mtu": "mtu"})
        return found

    @staticmethod
    def locate(gsc: Gsc, sources: SwitchSources, name: str, key: str, item: str) -> Location | None:
        port = next((port for port in gsc.ports if (name, port.name) == ("port", item)), None)
        return (_cable_value(sources, port, key) or cable_entry(sources, port)) if port else None

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named | Variant]:
        changed: dict[tuple[str, Location], dict[str, Port]] = defaultdict(dict)
        for port in gsc.ports:
            yield Named(cable_entry(sources, port), port.addresses, [port.name])
            others = {"mtu": port.mtu - 2, "speed": 100 if port.speed != 100 else 400, "description": "other"}
            for name, other in others.items():
                if at := _cable_value(sources, port, name):
                    changed[name, at][port.name] = replace(port, **{name: other})
        for (_, at), ports in changed.items():
            yield Variant(at, replace(gsc, ports=tuple(ports.get(port.name, port) for port in gsc.ports)))

    @staticmethod
    def drain_interfaces(gsc: Gsc, names: Collection[str], level: Level) -> Gsc:
        """One member of a LAG has no routes to withdraw, so it is shut while the others carry the LAG."""
        in_use = {lag.id for lag in gsc.lags if lag.name not in names and level == "drained"}
        ports = (replace(p, enabled=False) if p.lag in in_use and p.name in names else p for p in gsc.ports)
        return replace(gsc, ports=tuple(ports)) if in_use else gsc


def _port(end: "End", settings: "Settings", roce_mtu: int) -> Port:
    """`roce_mtu` is the MTU of lossless ports, or 0 on a switch that has no RoCE profile."""
    spec, far, cable = end.spec, end.far, end.cable
    assert cable
    kind: PortKind
    if far:
        kind, peer, peer_port = "cell" if spec.protocol == "cell" else "network", far.device.name, far.port
    elif end.managed:
        kind, peer, peer_port = "host", management_peer(end.peer), ""
    else:
        kind, peer, peer_port = "external" if end.external else "host", end.peer, end.peer_port
    lossless = roce_mtu > 0 and spec.lossless and kind != "cell"
    return Port(
        end.port,
        end.cage,
        end.speed,
        end.lane,
        end.split,
        kind,
        peer,
        peer_port,
        # A host's port has no routes to withdraw, so only shutting it takes its traffic away.
        end.state != "drained" or end.faces != "hosts",
        spec.mtu or (end.external and end.external.mtu) or (roce_mtu if lossless else settings.mtu),
        cable.fec,
        end.addresses,
        kind == "network" and not end.addresses,
        settings.vlan if kind == "host" else 0,
        lossless,
        spec.description,
        cable.length if lossless else 0,
    )


def cable_entry(sources: SwitchSources, port: Port) -> Location | None:
    """The entry that declares a port's cable."""
    if port.kind == "host":
        return sources.setting(f"port {port.name}", _host_key(port.peer, port.peer_port))
    return sources.setting(f"port {port.name}") or sources.network.link(sources.switch, port.peer)


def _cable_value(sources: SwitchSources, port: Port, name: str) -> Location | None:
    inherited = ("lossless-mtu", "switch-mtu") if port.lossless else ("switch-mtu",)
    return sources.setting(f"{name} {cable_entry(sources, port)}", *(inherited if name == "mtu" else ()))


def _host_key(host: str, nic: str) -> str:
    """The key that stands for the cables to one kind of NIC on one group of hosts."""
    return f"hosts {host.rpartition('-')[2].rstrip(digits)} {nic.rstrip(digits)}"
