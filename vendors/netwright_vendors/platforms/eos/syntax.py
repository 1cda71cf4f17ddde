"""The EOS syntax that the renderer may emit, and the names that refer to one another."""

from netwright_vendors.formats.text.grammar import FREE_TEXT, Grammar, Reference

_RULES = r"""
!( Ports that are not listed are shut\.)?
interface (<link>(\.<n>)?|Loopback<n>|Management<n>|Vlan<n>)
   description <text>
   mtu <n>
   speed <n>g(-[1248])?
   error-correction encoding (reed-solomon|fire-code)
   no (switchport|error-correction encoding)
   ip address <prefix4>( secondary)?
   ipv6 (enable|address <prefix6>|dhcp relay destination <ipv6>( vrf <name>)?|nd (managed|other)-config-flag)
   ip helper-address <ipv4>( vrf <name>)?
   shutdown
   switchport access vlan <n>
   spanning-tree portfast
   service-profile <name>
   vrf <name>
   switchport (mode trunk|trunk native vlan <n>|trunk allowed vlan <n>([,-]<n>)*)
   encapsulation dot1q vlan <n>
   channel-group <n> mode active
   lacp (timer fast|system-id <hex4>\.<hex4>\.<hex4>)
   link tracking group <name> (up|down)stream
   ip(v6)? access-group <name> (in|out)
   ip address virtual <prefix4>( secondary)?
   ipv6 address virtual <prefix6>
   ip helper-address <ipv4> source-interface Loopback<n>
   ipv6 dhcp relay destination <ipv6> local-interface Loopback<n> link-address <ipv6>
   !
   evpn ethernet-segment
      identifier <hex4>(:<hex4>){4}
      route-target import <mac>
interface Vxlan1
   vxlan (source-interface Loopback0|udp-port 4789|encapsulation ipv6|(vlan <n>|vrf <name>) vni <n>)
   vxlan qos (ecn propagation|dscp propagation encapsulation|map dscp to traffic-class decapsulation)
route-map <name> (permit|deny) <n>
   description <text>
   match (as-path|(large-|ext)?community|ip(v6)? address prefix-list) <name>
   continue <n>
   set as-path prepend( <asn>)+
   set community(( <community>)+( additive)?| community-list <name> delete)
   set large-community(( <large>)+ additive| large-community-list <name> delete)
   set extcommunity none
   set (local-preference|metric) <n>
router bgp <asn>
   neighbor (<ip>|<name>) description <text>
   neighbor <ip> (peer group <name>|remote-as <asn>)
   neighbor interface Et(hernet)?<n>(/<n>)? peer-group <name> remote-as <asn>
   neighbor <name> (peer group|next-hop-self|send-community|maximum-routes <n>|password 0 <word>)
   neighbor <name> (maximum-accepted-routes|idle-restart-timer) <n>
   neighbor <name> (bfd( interval <n> min-rx <n> multiplier <n>)?|allowas-in ([1-9]|10)|timers <n> <n>)
   neighbor <name> (remove-private-as all|local-as <asn> no-prepend replace-as)
   neighbor <name> (default-originate always|graceful-restart|route-map <name> (in|out))
   bgp listen range <prefix> peer-group <name> remote-as <asn>
   dynamic peer max <n>
   bgp (asn notation asdot|bestpath tie-break router-id|confederation (identifier|peers) <asn>)
   router-id <ipv4>
   no bgp default ipv4-unicast
   maximum-paths <n>
   aggregate-address <prefix>( attribute-map <name>)?
   !
   address-family ipv[46]
      neighbor <name> (activate|next-hop address-family ipv6 originate)
      neighbor (<ip>|<name>) route-map <name> (in|out)
      network <prefix>( route-map <name>)?
   vlan <n>
      rd <ipv4>:<n>
      route-target (both|import|export) <n>:<n>
      redistribute learned
   address-family evpn
      bgp next-hop-unchanged
      neighbor (<ip>|<name>) (activate|route-map <name> out)
   vrf <name>
      rd <ipv4>:<n>
      route-target ((import|export) evpn <n>:<n>|export evpn route-map <name>)
      router-id <ipv4>
      maximum-paths <n>
      bgp listen range <prefix> peer-group <name> remote-as <asn>
      neighbor <ip> (peer group <name>|remote-as <asn>|description <text>)
      aggregate-address <prefix>( attribute-map <name>)?
      !
      address-family ipv[46]
         neighbor <ip> route-map <name> (in|out)
         network <prefix>( route-map <name>)?
ip prefix-list <name>
   seq <n> permit <prefix4><lengths>
ipv6 prefix-list <name>
   seq <n> permit <prefix6><lengths>
ip community-list <name> permit <community>
ip as-path access-list <name> permit [_^]<n>[_$] any
ip large-community-list <name> permit <large>
ip extcommunity-list <name> permit rt <n>:<n>
ip routing( ipv6 interfaces| vrf <name>)?
ipv6 unicast-routing( vrf <name>)?
ip virtual-router mac-address <mac>
ip dhcp relay information option
link tracking group <name>
   recovery delay <n>
ip route (vrf <name> )?<prefix4> (Null0|<ipv4>( <n>)?|(<link>(\.<n>)?|Vlan<n>) <ipv4>)
ipv6 route (vrf <name> )?<prefix6> (Null0|<ipv6>( <n>)?|(<link>(\.<n>)?|Vlan<n>) <ipv6>)
vlan <n>
qos map dscp <n> to traffic-class [0-7]
priority-flow-control pause watchdog (default (timeout|recovery-time) <n>\.<n>|action drop)
ip hardware fib load-balance distribution dynamic
platform trident mmu queue profile <name>( apply)?
   ingress headroom bytes <n>
qos profile <name>
   qos trust dscp
   priority-flow-control (on|priority [0-7] no-drop)
   !
   (uc-)?tx-queue [0-7]
      no priority
      bandwidth guaranteed percent <n>
      random-detect ecn minimum-threshold <n> kbytes maximum-threshold <n> kbytes max-mark-probability <n>
hostname <name>
service routing protocols model multi-agent
username <name> ((privilege 15 )?role <name> secret (\*|sha512 <word>)|ssh-key <text>)
no lldp run
logging (vrf <name> )?host <word>
ip name-server vrf <name> <ip>
dns domain <name>
ntp server (vrf <name> )?<word>
snmp-server (ipv[46] access-list <name>( vrf <name>)?)
snmp-server ((contact|location) <text>|community <word> ro|vrf <name>)
(tacacs|radius)-server host <word> (vrf <name> )?key 0 <word>
aaa (authentication login|authorization exec) default( group (tacacs\+|radius))* local
vrf instance <name>
ip(v6)? access-list standard <name>
   <n> (permit|deny) (any|host <ip>|<prefix>)
ip(v6)? access-list <name>
   <n> (permit|deny) (ip|ipv6|icmp|icmpv6|<n>) <hosts> <hosts>
   <n> (permit|deny) (tcp|udp) <hosts><ports> <hosts><ports>( established)?
   <n> permit icmpv6 any any (router|neighbor)-(solicitation|advertisement)
management api http-commands
   no shutdown
   !
   vrf <name>
      no shutdown
      ip(v6)? access-group <name>
management ssh
   ip(v6)? access-group <name> (vrf <name> )?in
   !
   vrf <name>
      shutdown
end
"""
_NAMELESS = (
    r"(?:!|interface |hostname |ip route |ipv6 route |router bgp "
    r"| ++(?:description |mtu |speed |error-|no switchport|shutdown"
    r"|ip address |ipv6 address |router-id |seq |set as-path |neighbor \S++ (?:remote-as|description) )).*+"
    r"| ++(?:neighbor [\da-f.:]++(?= peer group \S)|network \S++|aggregate-address \S++)"
)
_FILLER = rf"\n(?:{_NAMELESS})(?:\n(?:{_NAMELESS}))*+|{FREE_TEXT}"

GRAMMAR = Grammar(
    _RULES,
    [
        Reference("route map", [r"\nroute-map (\S+)"], [r" route-map (\S+)", r" attribute-map (\S+)"]),
        Reference("IPv4 prefix list", [r"\nip prefix-list (\S+)"], [r"match ip address prefix-list (\S+)"]),
        Reference(
            "IPv6 prefix list", [r"\nipv6 prefix-list (\S+)"], [r"match ipv6 address prefix-list (\S+)"]
        ),
        Reference(
            "community list",
            [r"\nip community-list (?:regexp )?(\S+)"],
            [r"match community (?:or-results )?(?!instances )(\S+)", r"set community community-list (\S+)"],
        ),
        Reference(
            "large community list",
            [r"\nip large-community-list (?:regexp )?(\S+)"],
            [
                r"match large-community (?:or-results )?(\S+)",
                r"set large-community large-community-list (\S+)",
            ],
        ),
        Reference("AS path list", [r"\nip as-path access-list (\S+)"], [r"match as-path (?!length )(\S+)"]),
        Reference(
            "peer group",
            [r"neighbor ([A-Za-z]\S*) peer group\n"],
            [r" peer[ -]group (\S+)", r"\n      neighbor ([A-Za-z][\w.-]*) activate"],
        ),
        Reference("QoS profile", [r"\nqos profile (\S+)"], [r"service-profile (\S+)"]),
        Reference(
            "VLAN",
            [r"\nvlan (\d+)"],
            [r"switchport (?:access|trunk native) vlan (?!1\n)(\d+)", r"vxlan vlan (\d+) vni"],
        ),
        Reference("link tracking group", [r"\nlink tracking group (\S+)"], [r" link tracking group (\S+)"]),
        Reference(
            "access list", [r"\n(?:ip|ipv6|mac) access-list (?:standard )?(\S+)"], [r"access-group (\S+)"]
        ),
    ],
    _FILLER,
    link=r"(Ethernet<n>(/<n>)?|Port-Channel<n>)",
    hex4=r"[0-9a-f]{4}",
    mac=r"[0-9a-f]{2}(:[0-9a-f]{2}){5}",
    large=r"<n>:<n>:<n>",
    hosts=r"(any|host <ip>|<prefix>)",
    ports=r"( eq <n>| range <n> <n>)?",
)
