"""The FBOSS agent's settings for a scheduled fabric."""

from netwright_compiler.gsc import Dsf, DsfNode, Gsc, Port
from netwright_compiler.gsc.interfaces import loopback
from netwright_vendors.api.platform import Unrenderable
from netwright_vendors.formats.lanes import lanes_before
from netwright_vendors.onbox.documents import Document
from netwright_vendors.platforms.fboss import ports
from netwright_vendors.platforms.fboss.render.interfaces import identity, port_entry, routed
from netwright_vendors.platforms.fboss.switch import model

_FIRST_FABRIC_PORT = 1024
_GLOBAL = 1
_VOQ, _FABRIC = 2, 3
# DsfNodeType, then the AsicType and PlatformType of Jericho3 in Meru800BIA and Ramon3 in Meru800BFA.
_NODES = {
    "interface": {"type": 2, "asicType": 14, "platformType": 28},
    "fabric": {"type": 1, "asicType": 16, "platformType": 30},
}
_INTERNAL = 1000  # a QueueScheduling
_FABRIC_QUEUES = {"fabric": [{"id": 0, "streamType": 3, "scheduling": _INTERNAL}]}


def scheduled(gsc: Gsc, dsf: Dsf, ids: dict[str, int]) -> Document:
    if gsc.vlans:
        raise Unrenderable("a switch in a scheduled fabric has routed ports only", feature="vlan")
    own = _own_node(gsc, dsf)
    offset = own.system_ports[0] if own.system_ports else 0
    entries, interfaces = [], []
    for port in gsc.ports:
        if port.kind == "cell":
            entries += _fabric_ports(gsc, port)
            continue
        if ids[port.name] - offset <= model.INBAND_PORT:
            raise Unrenderable("fboss keeps the first system ports of a range for itself", feature="dsf")
        entries.append({**port_entry(gsc, port, ids[port.name] - offset), "scope": _GLOBAL})
        interfaces.append({"intfID": ids[port.name], **routed(entries[-1]["name"], port)})
    if dsf.kind == "interface":
        addresses = loopback(gsc).addresses
        interfaces.append({"intfID": offset + model.INBAND_PORT, "name": "inband", "ipAddresses": addresses})
    switch_type = _VOQ if dsf.kind == "interface" else _FABRIC
    asic = {
        "switchType": switch_type,
        "asicType": _NODES[dsf.kind]["asicType"],
        "switchIndex": 0,
        "portIdRange": {"minimum": 0, "maximum": max([2047, *(entry["logicalID"] for entry in entries)])},
        **_system_ports(own),
    }
    return {
        "ports": entries,
        "interfaces": [{**each, "type": model.SYSTEM_PORT, "scope": _GLOBAL} for each in interfaces],
        "portQueueConfigs": _FABRIC_QUEUES,
        "dsfNodes": {str(node.switch_id): _node(node) for node in (*dsf.nodes, own)},
        "switchSettings": {
            "switchType": switch_type,
            "switchId": dsf.switch_id,
            "switchDrainState": int(dsf.drained),
            "switchIdToSwitchInfo": {str(dsf.switch_id): asic},
        },
    }


def _own_node(gsc: Gsc, dsf: Dsf) -> DsfNode:
    own = next((node for node in dsf.nodes if node.switch_id == dsf.switch_id), None)
    if own is None and dsf.kind == "fabric":
        return DsfNode(gsc.name, dsf.switch_id, dsf.kind)
    if own is None or (dsf.kind == "interface" and own.system_ports is None):
        raise Unrenderable("the switch has no range of system ports in its own fabric", feature="dsf")
    return own


def _fabric_ports(gsc: Gsc, port: Port) -> list[Document]:
    lanes = ports.cell_lanes(gsc.hardware, port)
    speed, profile = ports.cell_profile(gsc.hardware, port)
    first = _FIRST_FABRIC_PORT + lanes_before(gsc.hardware, port.cage) + max(port.lane - 1, 0) * lanes
    link = {"speed": speed, "profileID": profile}
    settings = {"portType": model.FABRIC_PORT, **link, "portQueueConfigName": "fabric"}
    entries = [
        identity(name, number, port) | settings
        for number, name in enumerate(ports.cell_names(port.name, lanes), first)
    ]
    if port.peer_port:
        for entry, far in zip(entries, ports.cell_names(port.peer_port, lanes), strict=True):
            entry["expectedNeighborReachability"] = [{"remoteSystem": port.peer, "remotePort": far}]
    return entries


def _node(node: DsfNode) -> Document:
    entry = {"name": node.name, "switchId": node.switch_id, **_NODES[node.kind]}
    if node.kind == "fabric":
        return entry
    mac = "02:00:" + node.switch_id.to_bytes(4).hex(":")
    return {**entry, "nodeMac": mac, "loopbackIps": node.loopbacks, **_system_ports(node)}


def _system_ports(node: DsfNode) -> Document:
    if node.system_ports is None:
        return {}
    first, last = node.system_ports
    return {
        "systemPortRanges": {"systemPortRanges": [{"minimum": first, "maximum": last}]},
        "localSystemPortOffset": first,
        "globalSystemPortOffset": first,
        "inbandPortId": model.INBAND_PORT,
    }
