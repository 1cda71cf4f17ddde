"""LACP bonds from a host to one switch, or by EVPN multihoming to the two switches of a pair."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec.structs import replace

from netwright_compiler.base.ids import IdClaim, IdPool
from netwright_compiler.base.listing import some
from netwright_compiler.features.feature import Feature, Switch
from netwright_compiler.features.interfaces import cable_entry
from netwright_compiler.features.provenance import Entries, Named, SwitchSources
from netwright_compiler.gsc import ABSENT, Gsc, Lag, Level, Segment
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, key

if TYPE_CHECKING:
    from netwright_compiler.intent.sections import Attach
    from netwright_compiler.topology.hosts import HostLink
    from netwright_compiler.topology.parts import Device

_LAGS = (range(1, 1000),)
_SEGMENTS = (range(1, 1 << 24),)


def _bond_name(text: str) -> str:
    """With a dot and a tag after it, the name must fit the 15 characters that Linux allows."""
    if (flag := v.TRUTHS.get(text.lower())) is not None:
        return "bond0" if flag else ""
    if not (text.isascii() and text.isalnum() and text[0].isalpha() and len(text) <= 10):
        raise ValueError(text)
    return text.lower()


class PairedSwitches(Keys):
    pairs: v.Flag = key(
        "Switches 1 and 2 are a pair that hosts can bond to, as are 3 and 4, and so on.", False
    )


class Bonding(Keys):
    bond: Annotated[
        str,
        v.Kind(
            "true, false or a name of up to 10 letters and digits", "bond0", _bond_name, ("boolean", "string")
        ),
    ] = key("Joins a host's NICs in an LACP bond of this name; `true` stands for `bond0`.", "")


class BondFeature(Feature):
    def check_topology(self) -> None:
        self._check_pairs()
        hosts = self.context.hosts
        bonded = any(entry.bond for entry in hosts.entries)
        self._bonds = [link for link in hosts.links if link.attach.bond] if bonded else []
        if bonded:
            self._check_names()
        for link in self._bonds:
            self._check_bond(link)
            for end in link.ends[1:]:
                end.follows = True

    def _check_names(self) -> None:
        cables = self.context.topology.attachments
        nics = {end.key for end in cables}
        for end in cables:
            if end.attach and (name := end.attach.bond) and (end.link_key in nics or name == "lo"):
                message = f"{end.peer} has both a bond and another interface named {name}"
                help = "give the bond another name"
                self.problems.add("duplicate-name", message, end.attach.where("bond"), help)

    def _check_bond(self, link: "HostLink") -> None:
        first, *others = link.devices
        if others and others != [first.partner]:
            names = some([device.path for device in link.devices])
            message = f"the bond {link} leads to {names}, which are not one pair"
            help = "give the switches' group `pairs: true`, and bond to 1 and 2, or 3 and 4; the hosts' "
            help += "`per_pair` does that"
            self.problems.add("unpaired-bond", message, link.attach.where("bond"), help)
        for entry in (end.attach for end in link.ends if end.attach and end.attach is not link.attach):
            if _routing(entry) != _routing(link.attach):
                message = f"the entry at {link.attach.at} gives the bond {link} another `underlay` or `bgp`"
                self.problems.add("link-mismatch", message, entry.at, "make the two alike")

    def _check_pairs(self) -> None:
        for block in self.context.topology.blocks:
            for hosts in block.type.hosts.values():
                if not hosts.per_pair:
                    continue
                if not block.type.switches[hosts.per_pair].pairs:
                    message = f"the switches `{hosts.per_pair}` are not in pairs"
                    help = f"write `{hosts.per_pair}: {{count: N, pairs: true}}`"
                    self.problems.add("unpaired-bond", message, hosts.where("per_pair"), help)
                    continue
                for device in block.devices[hosts.per_pair].values():
                    if not device.partner:
                        message = f"{device.path} has no partner, and its rack's hosts need a pair"
                        self.problems.add("unpaired-bond", message, device.at, "give the group an even count")

    def prepare(self) -> None:
        self._on: dict[Device, list[HostLink]] = defaultdict(list)
        by_pair: dict[tuple[str, ...], list[HostLink]] = defaultdict(list)
        for link in self._bonds:
            if len({(end.speed, end.spec.mtu, end.spec.lossless) for end in link.ends}) > 1:
                message = f"the cables of the bond {link} differ in speed, MTU or `lossless`"
                self.problems.add("link-mismatch", message, link.attach.where("bond"), "make them alike")
            for device in link.devices:
                self._on[device].append(link)
            first = link.devices[0]
            by_pair[tuple(sorted(each.path for each in (first, first.partner) if each))].append(link)
        for switches, links in by_pair.items():
            self._number(switches, links)
        self._segments = {
            link: IdClaim(link.key, f"the bond {link}", link.devices[0].path)
            for link in self._bonds
            if link.devices[1:]
        }
        pool = IdPool("segments", "Ethernet segments", _SEGMENTS, None, "split the network in two")
        self.context.ids.assign(pool, list(self._segments.values()))

    def _number(self, switches: Sequence[str], links: Sequence["HostLink"]) -> None:
        """A pair's switches draw from one pool, so that a bond has the same number on both."""
        claims = {}
        for link in links:
            first, *others = (device.path for device in link.devices)
            claims[link] = IdClaim(link.key, f"the bond {link}", first, only_on="" if others else first)
        at, help = links[-1].attach.where("bond"), "spread the hosts over more switches"
        pool = IdPool("lags", "LAG numbers", _LAGS, at, help, switches)
        # A bond that gains its second switch gives way to one that has the same number there.
        self.context.ids.assign(pool, sorted(claims.values(), key=lambda claim: not claim.only_on))
        for link, claim in claims.items():
            link.lag = claim.value

    def build(self, switch: Switch) -> None:
        """A LAG takes over what its first port was given. An unused bond gets no LAG."""
        if switch.device not in self._on:
            return
        ports = {port.name: port for port in switch.fields["ports"]}
        lags: list[Lag] = []
        changes: dict[str, dict[str, object]] = {}
        for link in self._on[switch.device]:
            members = [
                end.port for end in link.ends if end.device is switch.device and end.state not in ABSENT
            ]
            first = link.ends[0]
            if members and (first.in_underlay or first.memberships):
                port = ports[members[0]]
                segment = self._segment(link, switch.device)
                lags.append(Lag(link.lag, first.addresses, mtu=port.mtu, vlan=port.vlan, segment=segment))
                changes |= {name: {"lag": link.lag, "addresses": (), "vlan": 0} for name in members}
        switch.add("lags", sorted(lags, key=lambda lag: lag.id))
        switch.change_ports(changes)

    def _segment(self, link: "HostLink", device: "Device") -> Segment | None:
        """The system id is also bytes 2 to 7 of the ESI, which form the route target of the segment."""
        if link not in self._segments:
            return None
        system_id = "02:02:" + self._segments[link].value.to_bytes(4).hex(":")
        peers = tuple(other.loopbacks[0].partition("/")[0] for other in link.devices if other is not device)
        return Segment(f"00:{system_id}:00:00:01", system_id, peers)

    def record_switch(self, switch: Switch, gsc: Gsc) -> Entries:
        found: Entries = {}
        for link in self._on.get(switch.device, ()):
            found.setdefault("multihoming" if link in self._segments else "bonds", link.attach.where("bond"))
            found.setdefault("bonds", link.attach.where("bond"))
        return found

    @staticmethod
    def provenance(gsc: Gsc, sources: SwitchSources) -> Iterator[Named]:
        entries = {port.lag: cable_entry(sources, port) for port in gsc.ports if port.lag}
        for lag in gsc.lags:
            segment = (lag.segment.esi, lag.segment.system_id) if lag.segment else ()
            yield Named(entries.get(lag.id), [*lag.addresses, *segment])

    @staticmethod
    def drain_switch(gsc: Gsc, level: Level) -> Gsc:
        """A host chooses between the switches of its bond by itself, so only losing the link moves it."""
        shared = {lag.id for lag in gsc.lags if lag.segment}
        if level == "warm" or not shared:
            return gsc
        ports = (replace(port, enabled=False) if port.lag in shared else port for port in gsc.ports)
        return replace(gsc, ports=tuple(ports))


def _routing(entry: "Attach") -> tuple[object, ...]:
    return entry.underlay, entry.host_bgp and entry.host_bgp.settings
