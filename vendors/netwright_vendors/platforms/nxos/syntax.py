"""The NX-OS syntax that the renderer may emit, and the names that refer to one another."""

from netwright_vendors.formats.text.grammar import Grammar, Reference

_RULES = r"""
<blank>
interface ((Ethernet1/<n>(/<n>)?|port-channel<n>)(\.<n>)?|loopback<n>|mgmt0|Vlan<n>)
  description <text>
  (mtu|speed) <n>
  fec (off|fc-fec|rs-fec|rs-ieee)
  ip address <prefix4>( secondary)?
  ipv6 address (<prefix6>|use-link-local-only)
  (no )?shutdown
  (ip forward|no ip(v6)? redirects)
  bfd interval <n> min_rx <n> multiplier <n>
  (ip dhcp relay address <ipv4>|ipv6 dhcp relay address <ipv6>)
  (switchport( access vlan <n>)?|spanning-tree port type edge( trunk)?)
  switchport (mode trunk|trunk native vlan <n>|trunk allowed vlan <n>([,-]<n>)*)
  ipv6 nd (managed|other)-config-flag
  (priority-flow-control (mode|watch-dog-interval) on|service-policy type (qos|queuing) input <name>)
  (vrf member <name>|(ip (port )?access-group|ipv6 (port )?traffic-filter) <name> (in|out))
  (lacp rate fast|channel-group <n> mode active|encapsulation dot1q <n>|evpn multihoming core-tracking)
  (fabric forwarding mode anycast-gateway|ip(v6)? dhcp relay source-interface loopback<n>)
  ethernet-segment
    esi system-mac <mac> <n>
interface nve1
  (no shutdown|host-reachability protocol bgp|source-interface loopback0|service-policy type qos input <name>)
  member vni <n>( associate-vrf)?
    (suppress-arp|ingress-replication protocol bgp)
interface breakout module 1 port <n> map <n>g-[248]x
route-map <name> (permit|deny) <n>
  description <text>
  match (as-path|(ext)?community|ip(v6)? address prefix-list) <name>
  set as-path prepend( <asn>)+
  set (community( <tag>)+( additive)?|(ext)?comm-list <name> delete|ip(v6)? next-hop unchanged)
  set (local-preference|metric) <n>
router bgp <asn>
  neighbor (<prefix>|<ip>|Ethernet1/<n>(/<n>)?)
    (inherit peer <name>|remote-as <asn>|description <text>)
    address-family ipv[46] unicast
      route-map <name> (in|out)
    address-family l2vpn evpn
      (allowas-in ([1-9]|10)|disable-peer-as-check|send-community( extended)?|route-map <name> out)
  vrf <name>
    (router-id <ipv4>|bestpath (as-path multipath-relax|compare-routerid))
    address-family ipv[46] unicast
      (network <prefix>( route-map <name>)?|aggregate-address <prefix>( attribute-map <name>)?)
      maximum-paths <n>
    neighbor (<prefix>|<ip>|Ethernet1/<n>(/<n>)?)
      (inherit peer <name>|remote-as <asn>|description <text>)
      address-family ipv[46] unicast
        route-map <name> (in|out)
  address-family l2vpn evpn
    (maximum-paths <n>|retain route-target all)
  template peer <name>
    (bfd|password 0 <word>|timers <n> <n>|local-as <asn> no-prepend replace-as|remove-private-as all)
    address-family ipv[46] unicast
      (allowas-in ([1-9]|10)|disable-peer-as-check|send-community|next-hop-self|route-map <name> (in|out))
      (maximum-prefix <n> <n> restart <n>|default-originate)
  router-id <ipv4>
  confederation (identifier <asn>|peers( <asn>)+)
  bestpath (as-path multipath-relax|compare-routerid)
  address-family ipv[46] unicast
    network <prefix>( route-map <name>)?
    aggregate-address <prefix>( attribute-map <name>)?
    maximum-paths (ibgp )?<n>
ip prefix-list <name> seq <n> permit <prefix4><lengths>
ipv6 prefix-list <name> seq <n> permit <prefix6><lengths>
ip community-list standard <name> seq <n> permit <tag>
ip extcommunity-list expanded <name> seq <n> permit "\.\*"
ip extcommunity-list standard <name> seq <n> permit rt <n>:<n>
ip as-path access-list <name> seq <n> permit "[_^]<n>(\[\.\]<n>)?[_$]"
ip route <prefix4> (Null0|(Ethernet|Vlan|port-channel)[\d/.]+ <ipv4>)
ipv6 route <prefix6> (Null0|(Ethernet|Vlan|port-channel)[\d/.]+ <ipv6>)
vlan <n>(,<n>)*
  vn-segment <n>
evpn
  vni <n> l2
    (rd <ipv4>:<n>|route-target (import|export) <n>:<n>)
(nv overlay evpn|evpn multihoming|fabric forwarding anycast-gateway-mac <mac>)
ip dhcp relay information option( vpn)?
hostname <name>
feature (nxapi|scp-server|tacacs\+|bgp|interface-vlan|dhcp|lldp|bfd|lacp)
feature (fabric forwarding|vn-segment-vlan-based|nv overlay)
(as-format asdot|no system default switchport|service dhcp|ip(v6)? dhcp relay|nxapi use-vrf management)
class-map type qos match-all <name>
  match dscp <n>
policy-map type (qos|queuing|network-qos) <name>
  class (type (queuing|network-qos) )?<name>
    (set qos-group [0-7]|pause pfc-cos [0-7]|mtu <n>|priority level 1|bandwidth remaining percent <n>)
    random-detect minimum-threshold <n> kbytes maximum-threshold <n> kbytes drop-probability <n> weight 0 ecn
    pause buffer-size <n> pause-threshold <n> resume-threshold <n>
priority-flow-control (watch-dog-interval on|watch-dog shutdown-multiplier <n>|auto-restore multiplier <n>)
hardware profile dlb
  (dlb-interface Eth[\d/]+(,Eth[\d/]+)*|mode per-packet|flowlet-aging <n>)
system qos
  service-policy type (queuing output|network-qos) <name>
username <name> (password 5 <word> role <name>|sshkey <text>)
(tacacs|radius)-server host <word> key 0 <word>( authentication accounting)?
aaa group server (tacacs\+|radius) <name>
    (server <word>|use-vrf management)
aaa authentication login default group( <name>)+
ip(v6)? access-list <name>
  <n> (permit|deny) <name> (any|<prefix>) (any|<prefix>)
  <n> (permit|deny) (tcp|udp) (any|<prefix>)<ports> (any|<prefix>)<ports>( established)?
  <n> permit icmp any any (nd-n[as]|router-solicitation|router-advertisement)
ip domain-name <name>
snmp-server (contact|location) <text>
snmp-server community <word> (group network-operator|use-ipv4acl <name> use-ipv6acl <name>)
ntp server <word> use-vrf management
logging server <word> 5 use-vrf management
vrf context management
  ip name-server( <ip>)+
  (ip route <prefix4> <ipv4>|ipv6 route <prefix6> <ipv6>)
vrf context (?!management\n)<name>
  (vni <n>( l3)?|rd <ipv4>:<n>)
  ip route <prefix4> (Null0|((Ethernet|port-channel)[\d/.]+ )?<ipv4>)
  ipv6 route <prefix6> (Null0|((Ethernet|port-channel)[\d/.]+ )?<ipv6>)
  address-family ipv[46] unicast
    (route-target (import|export) <n>:<n>( evpn)?|export map <name>)
line (console|vty)
  (ipv6 )?access-class <name> in
"""

GRAMMAR = Grammar(
    _RULES,
    [
        Reference("route map", [r"\nroute-map (\S+)"], [r" (?:route-|attribute-|export )map (\S+)"]),
        Reference("IPv4 prefix list", [r"\nip prefix-list (\S+)"], [r"match ip address prefix-list (.+)"]),
        Reference(
            "IPv6 prefix list", [r"\nipv6 prefix-list (\S+)"], [r"match ipv6 address prefix-list (.+)"]
        ),
        Reference(
            "community list",
            [r"\nip community-list \S+ (\S+)"],
            [r"match community (\S+)", r"set comm-list (\S+)"],
        ),
        Reference("AS path list", [r"\nip as-path access-list (\S+)"], [r"match as-path (.+)"]),
        Reference("VRF", [r"\nvrf context (\S+)"], [r" vrf member (\S+)"]),
        Reference("port channel", [r"\ninterface port-channel(\d+)\n"], [r" channel-group (\d+)"]),
        Reference("peer template", [r" template peer (\S+)"], [r" inherit peer (\S+)"]),
        Reference(
            "policy map",
            [r"\npolicy-map type \S+ (\S+)"],
            [r"service-policy type \S+ (?:input |output )?+(?!default-)(\S+)"],
        ),
        Reference(
            "access list",
            [r" access-list (\S+)\n"],
            [r" access-group (\S+)", r" traffic-filter (\S+)", r" access-class (\S+)"],
        ),
    ],
    blank="",
    mac=r"[0-9a-f]{4}\.[0-9a-f]{4}\.[0-9a-f]{4}",
    tag="(<community>|local-AS|no-advertise|no-export|graceful-shutdown)",
    ports="( eq <name>| range <name> <name>)?",
)
