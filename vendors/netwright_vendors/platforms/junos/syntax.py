"""The Junos syntax that the renderer may emit, and the names that refer to one another."""

from netwright_vendors.formats.text.grammar import Grammar, Reference

_ROUTES = r"""
static {
    route <prefix> (discard|next-hop <ips>);
    route <prefix> {
        (next-hop <ips>|preference <n>|discard|no-install);
aggregate {
    route <prefix> {
        (policy <name>|discard);
        as-path {
            (origin igp|atomic-aggregate);
"""
_RELAY = r"""
forward-only;
server-group {
    <name> {
        <ip>;
group <name> {
    (active-server-group <name>|interface irb\.<n>);
    relay-option-82 {
        server-id-override;
    interface irb\.<n> {
        overrides {
            relay-source lo0\.<n>;
"""
_BGP = r"""
bgp {
    path-selection external-router-id;
    group <name> {
        neighbor <ip> {
            (description <string>|peer-as <asn>|(import|export) <names>|local-address <ip>);
        (type external|hold-time <n>|advertise-peer-as|authentication-key <string>|vpn-apply-export);
        (peer-as <asn>|(import|export) <names>|local-as <asn> private no-prepend-global-as);
        description <string>;
        allow (<prefix>|\[( <prefix>)+ \]);
        multihop {
            (ttl 1|no-nexthop-change);
        family (inet6?|evpn) {
            (unicast|signaling);
            (unicast|signaling) {
                (loops <n>|extended-nexthop);
                accepted-prefix-limit {
                    (maximum <n>|teardown <n> idle-timeout <n>);
        remove-private {
            all;
        graceful-restart {
            disable;
        multipath {
            multiple-as;
        bfd-liveness-detection {
            ((minimum-interval|multiplier) <n>|session-mode single-hop);
        dynamic-neighbor <name> {
            peer-auto-discovery {
                interface <port>\.0;
                family inet6 {
                    ipv6-nd;
"""
_VLANS = r"""
vlans {
    <name> {
        (vlan-id <n>|l3-interface irb\.<n>);
        vxlan {
            vni <n>;
"""
_MATCH = r"""
((ip-)?protocol|next-header) (tcp|udp|icmp6?|<n>);
((source|destination)-port|icmp-type|ether-type) <names>;
tcp-established;
(ip6?-)?(source|destination)-address {
    <prefix>;
"""


def _nested(rules: str, depth: int) -> str:
    return rules.replace("\n", "\n" + "    " * depth).rstrip(" ")


_FORWARDING = (
    """
forwarding-options {
    hash-key {
        family inet {
            layer-[34];
    enhanced-hash-key {
        ecmp-dlb {
            (flowlet|per-packet);
            flowlet {
                inactivity-interval <n>;
            ether-type {
                ipv[46];
    dhcp-relay {"""
    + _nested(_RELAY, 2)
    + "        dhcpv6 {"
    + _nested(_RELAY, 3)
)
_INSTANCES = (
    r"""
routing-instances {
    <name> {
        (description <string>|instance-type (mac-)?vrf|service-type vlan-aware|interface <unit>);
        (route-distinguisher <ipv4>:<n>|vrf-target <target>|vrf-(im|ex)port <name>);
        vtep-source-interface lo0\.0( inet6)?;
        routing-options {
            (router-id <ipv4>|graceful-restart|multipath|auto-export);"""
    + _nested(_ROUTES, 3)
    + r"""            rib <name> {
                multipath;"""
    + _nested(_ROUTES, 4)
    + """        protocols {
            evpn {
                (encapsulation vxlan|default-gateway do-not-advertise|extended-vni-list all);
                duplicate-mac-detection {
                    auto-recovery-time <n>;
                vni-options {
                    vni <n> {
                        vrf-target <target>;
                irb-symmetric-routing {
                    vni <n>;
                ip-prefix-routes {
                    (advertise direct-nexthop|encapsulation vxlan|vni <n>|export <name>);
                    route-attributes {
                        (as-path|community) {
                            (im|ex)port-action allow;"""
    + _nested(_BGP, 3)
    + _nested(_FORWARDING, 2)
    + _nested(_VLANS, 2)
)
_RULES = (
    r"""
system {
    (host-name <name>|domain-name <name>|management-instance|authentication-order <names>);
    root-authentication {
        encrypted-password <string>;
    login {
        user <name> {
            class (super-user|read-only);
            authentication {
                (encrypted-password|ssh-rsa|ssh-ecdsa|ssh-ed25519) <string>;
    services {
        ssh;
        netconf {
            ssh;
    name-server {
        <ip>( <instance>)?;
    (radius|tacplus)-server {
        <ip> {
            (<instance>|secret <string>);
    syslog {
        host <string> {
            (any notice|<instance>);
    ntp {
        server <string>( <instance>)?;
chassis {
    maximum-ecmp <n>;
    aggregated-devices {
        ethernet {
            device-count <n>;
interfaces {
    (<port>|irb|lo0|re0:mgmt-0) {
        (description <string>|disable|speed <n>g|mtu <n>|number-of-sub-ports <n>);
        (flexible-vlan-tagging|native-vlan-id <n>);
        ether-options {
            (fec (none|fec74|fec91|fec108)|802\.3ad ae<n>);
        esi {
            (00:<mac>(:[0-9a-f]{2}){3}|all-active);
        aggregated-ether-options {
            lacp {
                (active|periodic fast|system-id <mac>);
        unit <n> {
            (description <string>|family inet6?|vlan-id <n>|mac <mac>|no-dhcp-flood);
            family inet6? {
                (address <prefix>|mtu <n>);
                address <prefix> {
                    primary;
                filter {
                    (in|out)put <name>;
            family ethernet-switching {
                interface-mode (access|trunk);
                vlan {
                    members <names>;
                filter {
                    (in|out)put <name>;
snmp {
    ((location|contact) <string>|routing-instance-access);
    community <string> {
        (authorization read-only|<instance>);
policy-options {
    community <name> members (<community>|large:<n>:<n>:<n>|<target>|target:\*:\*);
    as-path <name> "(\.\* )?<n>( \.\*)?";
    policy-statement <name> {
        then {
            load-balance per-packet;
        term <name> {
            from (family|protocol|as-path|community) <names>;
            from {
                ((family|protocol|as-path|community) <names>|tag <n>|interface <names>);
                route-filter <prefix> (exact|orlonger|upto /<n>|prefix-length-range /<n>-/<n>);
            then <verdict>;
            then {
                (<verdict>|next-hop (self|<ip>)|community (add|delete) <name>);
                (metric|local-preference|preference|tag) <n>;
                as-path-prepend (<n>|"<n>( <n>)+");
class-of-service {
    classifiers {
        dscp <name> {
            import default;
            forwarding-class <name> {
                loss-priority low code-points [01]{6};
    drop-profiles {
        <name> {
            interpolate {
                (fill-level|drop-probability) \[ <n> <n> \];
    forwarding-classes {
        class <name> queue-num [0-7]( no-loss pfc-priority [0-7])?;
    congestion-notification-profile {
        <name> {
            pfc-watchdog;
            pfc-watchdog {
                ((poll-interval|detection|recovery) <n>|watchdog-action forward);
            (input|output) {
                cable-length <n>;
                (dscp|ieee-802\.1) {
                    code-point [01]+ {
                        (pfc|mru <n>|flow-control-queue [0-7]);
    interfaces {
        <port> {
            (congestion-notification-profile|scheduler-map) <name>;
            unit [0*] {
                classifiers {
                    dscp <name>;
    scheduler-maps {
        <name> {
            forwarding-class <name> scheduler <name>;
    schedulers {
        <name> {
            (transmit-rate percent <n>|priority strict-high|explicit-congestion-notification);
            drop-profile-map loss-priority any protocol any drop-profile <name>;
firewall {
    family (inet6?|ethernet-switching) {
        filter <name> {
            term <name> {
                then accept;
                then {
                    discard;
                from {"""
    + _nested(_MATCH, 5)
    + """                    ip-version {
                        ipv6 {"""
    + _nested(_MATCH, 7)
    + r"""
protocols {
    router-advertisement {
        interface <port>\.0;
        interface irb\.<n> {
            ((managed|other-stateful)-configuration|prefix <prefix6>);
    lldp {
        (port-id-subtype interface-name|interface all);"""
    + _nested(_BGP, 1)
    + _VLANS
    + r"""
routing-options {
    (router-id <ipv4>|autonomous-system <asn>( asdot-notation)?|confederation <asn> members <names>);
    graceful-restart;
    forwarding-table {
        export <name>;
        chained-composite-next-hop {
            ingress {
                evpn;"""
    + _nested(_ROUTES, 1)
    + r"    rib inet6\.0 {"
    + _nested(_ROUTES, 2)
    + _INSTANCES
    + _FORWARDING
)

GRAMMAR = Grammar(
    _RULES,
    [
        Reference(
            "policy",
            [r"policy-statement (\S+) \{"],
            [r"[ -](?:import(?! default;)|export|policy) (?:\[ ([^\]\n]+) \]|([\w.-]+));"],
        ),
        Reference(
            "community",
            [r"\n    community (\S+) (?:members|\{)"],
            [r" community (?:add |delete |set )?(?:\[ ([^\]\n]+) \]|([\w.-]+));"],
        ),
        Reference("AS path", [r"\n    as-path (\S+) "], [r" as-path (?:\[ ([^\]\n]+) \]|([\w.-]+));"]),
        Reference(
            "firewall filter",
            [r" filter (\S+) \{"],
            [r"filter \{\s+(?:in|out)put ([\w.-]+);(?:\s+output( [\w.-]+);)?"],
        ),
        Reference(
            "VLAN",
            [r"\n    (?:        )?(\S+) \{[^{}]*? vlan-id "],
            [r"vlan \{\s+members (?:([A-Za-z][\w.-]*)(?<! all)|\[((?: [A-Za-z][\w.-]*)+) \]);"],
        ),
    ],
    string=r'([\w./:-]++|"([^"\\\n]|\\.)*+")',
    names=r"(<name>|\[( <name>)++ \])",
    ips=r"(<ip>|\[( <ip>)++ \])",
    port=r"((et|xe|ge)-0/0/<n>(:<n>)?|ae<n>)",
    unit=r"(<port>|irb|lo0)\.<n>",
    mac="[0-9a-f]{2}(:[0-9a-f]{2}){5}",
    target="target:<n>:<n>",
    instance="routing-instance mgmt_junos",
    verdict="(accept|reject|next policy)",
)
