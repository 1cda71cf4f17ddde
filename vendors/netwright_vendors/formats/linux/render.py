"""A Linux host's files: ports and addresses, ACLs and system services."""

from collections.abc import Iterator, Mapping

from netwright_compiler.gsc import Gsc, Management, Vlan, family_of
from netwright_vendors.api.platform import Unrenderable, require_range
from netwright_vendors.api.secrets import placeholder
from netwright_vendors.formats.lanes import require_fec
from netwright_vendors.formats.linux import filters
from netwright_vendors.formats.linux.interfaces import Interfaces
from netwright_vendors.formats.linux.names import require_vrf_names
from netwright_vendors.formats.linux.switch import gateways, nftables, vrfs

_MAX_TEXT = 255  # bytes, in the kernel's alias of a port and in a string of SNMP


def host_files(gsc: Gsc, names: Mapping[str, str]) -> dict[str, str]:
    """`names` are those of the ports, LAGs and subinterfaces."""
    management = gsc.management
    _require_ranges(gsc)
    require_vrf_names(gsc)
    interfaces = Interfaces(gsc, names)
    # The port swp7s0 is in the cage that Linux numbers 7.
    splits = {names[p.name].removeprefix("swp").partition("s")[0]: p.split for p in gsc.ports if p.lane}
    files = {
        "interfaces": list(_interfaces(gsc, interfaces)),
        nftables.FILTERS: filters.render(gsc, names, bool(interfaces.closed)),
        "ports.conf": [f"{cage}={split}x" for cage, split in splits.items()],
        "nftables.conf": list(_acl(management.allow)) if management.allow else [],
        "chrony.sources": [f"server {server} iburst" for server in management.ntp],
        "resolved.conf": list(_resolver(management)),
        "rsyslog.conf": [
            f'*.info action(type="omfwd" target="{server}" port="514" protocol="udp")'
            for server in management.syslog
        ],
        "snmpd.conf": list(_snmp(management)),
        "dnsmasq.conf": [line for vlan in gsc.vlans for line in _relays(vlan)],
        "lldpd.conf": [] if management.lldp else ["configure lldp status disabled"],
    }
    return {name: "\n".join(lines) + "\n" for name, lines in files.items() if lines}


def _require_ranges(gsc: Gsc) -> None:
    for port in gsc.ports:
        if port.fec == "fc":
            require_fec(gsc.platform, gsc.hardware, port)
    texts = [("a description", port.description, "port.description", port.name) for port in gsc.ports]
    if snmp := gsc.management.snmp:
        texts += [("an SNMP location", snmp.location, "snmp.location", "")]
        texts += [("an SNMP contact", snmp.contact, "snmp.contact", "")]
    for what, text, feature, item in texts:
        if len(text.encode()) > _MAX_TEXT:
            size = len(" ".join(text.split()).encode())
            require_range(gsc.platform, f"{what} in bytes", size, 0, _MAX_TEXT, feature=feature, item=item)


def _interfaces(gsc: Gsc, interfaces: Interfaces) -> Iterator[str]:
    yield from ("auto lo", "iface lo inet loopback")
    yield from (f"    address {address}" for address in (*gsc.loopbacks, *gsc.virtual_ips))
    if gsc.vrfs:
        yield from (f"    {line}" for line in vrfs.RULE_LINES)
    yield from ("", "auto eth0", "iface eth0" if gsc.management.addresses else "iface eth0 inet dhcp")
    yield from (f"    address {address}" for address in gsc.management.addresses)
    if gsc.management.gateways:
        yield from (f"    gateway {gateway}" for gateway in gsc.management.gateways)
        yield f"    metric {gateways.METRIC}"
        for command in gateways.commands(gsc.management.addresses, gsc.management.gateways):
            yield f"    post-up {command}"
    yield from interfaces.stanzas()


def _acl(allowed: tuple[str, ...]) -> Iterator[str]:
    """As `nft list table` prints it. One rule a prefix, because nft merges and sorts the members of a set."""
    yield "table inet netwright {"
    yield "\tchain management {"
    yield '\t\tiifname "lo" accept'
    for prefix in allowed:
        protocol, whole = ("ip", "/32") if family_of(prefix) == 4 else ("ip6", "/128")
        yield f"\t\t{protocol} saddr {prefix.removesuffix(whole)} accept"
    yield from ("\t\tdrop", "\t}", "")
    yield "\tchain input {"
    yield "\t\ttype filter hook input priority filter; policy accept;"
    yield "\t\ttcp dport 22 jump management"
    yield "\t\tudp dport 161 jump management"
    yield from ("\t}", "}")


def _resolver(management: Management) -> Iterator[str]:
    if management.dns or management.domain:
        yield "[Resolve]"
    if management.dns:
        yield f"DNS={' '.join(management.dns)}"
    if management.domain:
        yield f"Domains={management.domain}"


def _snmp(management: Management) -> Iterator[str]:
    if snmp := management.snmp:
        yield f"rocommunity {placeholder(snmp.community)}"
        yield f"rocommunity6 {placeholder(snmp.community)}"
        for key, text in (("sysLocation", snmp.location), ("sysContact", snmp.contact)):
            if text.strip():
                yield f"{key} {' '.join(text.split())}"


def _relays(vlan: Vlan) -> Iterator[str]:
    for server in vlan.dhcp_relays:
        local = [gateway for gateway in vlan.gateways if family_of(gateway) == family_of(server)]
        if not local:
            message = f"VLAN {vlan.id} has no IPv{family_of(server)} gateway to relay DHCP to {server} from"
            raise Unrenderable(message, feature="dhcp-relay")
        yield f"dhcp-relay={local[0].partition('/')[0]},{server}"
