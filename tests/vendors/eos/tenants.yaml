# The leaf of samples.py in pyavd's data model, written from its GSC and not from our text.
hostname: leaf1
service_routing_protocols_model: multi-agent
aaa_authorization: {exec: {default: local}}
management_api_http: {enable_vrfs: []}
management_interfaces: [{name: Management1}]
management_ssh: {vrfs: [{name: red, enable: false}, {name: shared, enable: false}]}
ip_routing_ipv6_interfaces: true
ipv6_unicast_routing: true
vrfs: [{name: red, ip_routing: true, ipv6_routing: true}, {name: shared, ip_routing: true, ipv6_routing: true}]
vlans: [{id: 100}, {id: 101}]
static_routes: [{vrf: red, prefix: 172.16.0.0/14, interface: Null0}]
ip_dhcp_relay: {information_option: true}
ip_virtual_router_mac_address: "02:00:00:00:00:01"
link_tracking_groups: [{name: netwright-uplinks, recovery_delay: 60}]
qos_profiles:
  - name: lossless
    trust: dscp
    priority_flow_control: {enabled: true, priorities: [{priority: 3, no_drop: true}]}
    tx_queues:
      - id: 3
        priority: no priority
        bandwidth_guaranteed_percent: 1
        random_detect: {ecn: {threshold: {units: kbytes, min: 150, max: 1500, max_probability: 100}}}
priority_flow_control: {watchdog: {timeout: "0.20", recovery_time: "0.20", action: drop}}

ethernet_interfaces:
  - <<: &uplink
      <<: &routed
        <<: &link {speed: 25g, error_correction_encoding: {reed_solomon: true}}
        mtu: 9100
        switchport: {enabled: false}
      link_tracking_groups: [{name: netwright-uplinks, direction: upstream}]
    name: Ethernet1
    ip_address: 10.64.0.0/31
    service_profile: lossless
  - {<<: *uplink, name: Ethernet2, ipv6_enable: true}
  - {<<: *link, name: Ethernet3, channel_group: {id: 1, mode: active}, lacp_timer: {mode: fast}}
  - <<: *link
    name: Ethernet4
    channel_group: {id: 2, mode: active}
    lacp_timer: {mode: fast}
    service_profile: lossless
  - <<: *link
    name: Ethernet5
    switchport: {mode: trunk, trunk: {allowed_vlan: 100-101}}
    spanning_tree_portfast: edge
    access_group_out: guard
    ipv6_access_group_out: guard
  - {<<: *routed, name: Ethernet6, mtu: 9000, vrf: red, ip_address: 172.16.4.0/31}
  - {<<: *routed, name: Ethernet7}
  - name: Ethernet7.50
    mtu: 1500
    encapsulation_dot1q: {vlan: 50}
    vrf: shared
    ip_address: 198.51.100.0/31
    ipv6_addresses: ["2001:db8:ff::/127"]
    access_group_in: guard
    ipv6_access_group_in: guard
  - {name: Ethernet8, shutdown: true}
port_channel_interfaces:
  - name: Port-Channel1
    switchport: {mode: trunk, trunk: {allowed_vlan: 100-101, native_vlan: 100}}
    spanning_tree_portfast: edge
    evpn_ethernet_segment: {identifier: "0002:0200:0000:0700:0001", route_target: "02:02:00:00:00:07"}
    lacp_id: "0202.0000.0007"
    link_tracking_groups: [{name: netwright-uplinks, direction: downstream}]
    access_group_in: guard
    ipv6_access_group_in: guard
  - name: Port-Channel2
    mtu: 9000
    switchport: {enabled: false}
    vrf: red
    ip_address: 172.16.3.0/31
    service_profile: lossless
  - {name: Port-Channel2.60, mtu: 9000, encapsulation_dot1q: {vlan: 60}, vrf: shared, ip_address: 172.20.3.0/31}
loopback_interfaces:
  - {name: Loopback0, ip_address: 10.0.0.1/32}
  - {name: Loopback1, vrf: red, ip_address: 172.19.0.1/32, ipv6_addresses: ["fd00:19::1/128"]}
vlan_interfaces:
  - name: Vlan100
    mtu: 9000
    vrf: red
    ip_address_virtual: 172.16.1.1/24
    ipv6_enable: true
    ipv6_address_virtuals: ["fd00:1::1/64"]
    ip_helpers: [{ip_helper: 172.20.0.9, source_interface: Loopback1}]
    ipv6_dhcp_relay_destinations: [{address: "fd00:20::9", local_interface: Loopback1, link_address: "fd00:1::1"}]
    ipv6_nd: {managed_config_flag: true, other_config_flag: true}
  - name: Vlan101
    mtu: 9000
    vrf: shared
    ip_address_virtual: 172.20.0.1/24
    access_group_out: guard
    ipv6_access_group_out: guard
vxlan_interface:
  vxlan1:
    vxlan:
      source_interface: Loopback0
      udp_port: 4789
      vlans: [{id: 100, vni: 11}, {id: 101, vni: 21}]
      vrfs: [{name: red, vni: 10}, {name: shared, vni: 20}]
      qos: {dscp_propagation_encapsulation: true, ecn_propagation: true, map_dscp_to_traffic_class_decapsulation: true}

ip_access_lists:
  - name: guard
    entries:
      - {<<: &any {action: permit, source: any, destination: any}, sequence: 10, action: deny, protocol: ip, source: 10.0.0.0/8}
      - {<<: *any, sequence: 20, action: deny, protocol: ip, source: 192.0.2.7}
      - {<<: *any, sequence: 30, protocol: tcp, destination: 172.16.1.0/24, destination_ports: ["443"]}
      - <<: *any
        sequence: 40
        protocol: tcp
        destination: 172.16.1.0/24
        destination_ports_match: range
        destination_ports: ["8000", "8080"]
      - {<<: *any, sequence: 50, protocol: tcp, tcp_flags: [established]}
      - {<<: *any, sequence: 60, protocol: "47"}
      - {<<: *any, sequence: 70, action: deny, protocol: ip}
ipv6_access_lists:
  - name: guard
    entries:
      - {<<: *any, sequence: 10, protocol: icmpv6, icmp_type: router-solicitation}
      - {<<: *any, sequence: 20, protocol: icmpv6, icmp_type: router-advertisement}
      - {<<: *any, sequence: 30, protocol: icmpv6, icmp_type: neighbor-solicitation}
      - {<<: *any, sequence: 40, protocol: icmpv6, icmp_type: neighbor-advertisement}
      - {<<: *any, sequence: 50, protocol: udp, source: "fd00:9::/64", source_ports: ["53"]}
      - {<<: *any, sequence: 60, action: deny, protocol: ipv6}

as_path: {access_lists: [{name: netwright-evpn-learned, entries: [{type: permit, match: ^4200000100_}]}]}
ip_large_community_lists:
  - {name: unwanted, entries: [{action: permit, large_communities: ["64500:1:2"]}]}
  - {name: strip-49422eae, entries: [{action: permit, large_communities: ["4200000001:9:9"]}]}
ip_extcommunity_lists:
  - {name: netwright-own-red, entries: [{type: permit, extcommunities: "rt 65000:20"}]}
  - {name: netwright-own-shared, entries: [{type: permit, extcommunities: "rt 65000:10"}]}
route_maps:
  - name: netwright-own-red
    sequence_numbers: [{sequence: 10, type: deny, match: [extcommunity netwright-own-red]}, {sequence: 20, type: permit}]
  - name: netwright-own-shared
    sequence_numbers: [{sequence: 10, type: deny, match: [extcommunity netwright-own-shared]}, {sequence: 20, type: permit}]
  - name: in-v4
    sequence_numbers:
      - {sequence: 10, type: deny, description: unwanted, match: [large-community unwanted]}
      - {sequence: 20, type: permit, description: all, set: [extcommunity none]}
      - &rest {sequence: 60000, type: deny}
  - name: out-v4
    sequence_numbers:
      - sequence: 10
        type: permit
        description: all
        continue: {enabled: true, sequence_number: 60001}
        set: [as-path prepend 64496, large-community large-community-list strip-49422eae delete]
      - *rest
      - {sequence: 60001, type: permit, set: ["community 65535:65281 additive", "large-community 4200000001:1:2 additive"]}
  - name: netwright-evpn-out
    sequence_numbers:
      - {sequence: 10, type: permit, description: learned, match: [as-path netwright-evpn-learned]}
      - {sequence: 20, type: permit, description: own, set: [as-path prepend 4200000001 4200000001 4200000001]}
      - *rest

router_bgp:
  as: "4200000001"
  router_id: 10.0.0.1
  maximum_paths: {paths: 64}
  bgp: {default: {ipv4_unicast: false}}
  peer_groups:
    - &group {name: spines-v4, timers: 3 9, send_community: all, maximum_routes: 0}
    - {<<: *group, name: spines-Et2}
    - <<: &in_vrf {<<: *group, route_map_in: in-v4, route_map_out: in-v4}
      name: hosts-v4
      default_originate: {enabled: true, always: true}
    - {<<: *in_vrf, name: isp-v4, local_as: "64496", remove_private_as: {enabled: true, all: true}}
  neighbors: [{ip_address: 10.64.0.1, peer_group: spines-v4, remote_as: "4200000100"}]
  neighbor_interfaces: [{name: Ethernet2, peer_group: spines-Et2, remote_as: "4200000100"}]
  vlans:
    - {id: 100, rd: "10.0.0.1:100", route_targets: {both: ["65000:11"]}, redistribute_routes: [learned]}
    - {id: 101, rd: "10.0.0.1:101", route_targets: {both: ["65000:21"]}, redistribute_routes: [learned]}
  address_family_evpn:
    next_hop_unchanged: true
    neighbors: [{ip_address: 10.64.0.1, activate: true, route_map_out: netwright-evpn-out}]
    peer_groups: [{name: spines-Et2, activate: true, route_map_out: netwright-evpn-out}]
  address_family_ipv4:
    peer_groups:
      - &four {name: spines-v4, activate: true, route_map_in: in-v4, route_map_out: in-v4}
      - {<<: *four, name: spines-Et2, next_hop: {address_family_ipv6: {enabled: true, originate: true}}}
      - {name: hosts-v4, activate: true}
      - {name: isp-v4, activate: true}
    networks: [{prefix: 10.0.0.1/32}]
  vrfs:
    - name: red
      rd: "10.0.0.1:3000"
      route_targets:
        import: [{address_family: evpn, route_targets: ["65000:10", "65000:20"]}]
        export: [{address_family: evpn, route_targets: ["65000:10"], route_map: netwright-own-red}]
      router_id: 10.0.0.1
      maximum_paths: {paths: 64}
      listen_ranges: [{prefix: 172.16.4.0/24, peer_group: hosts-v4, remote_as: "65100"}]
      aggregate_addresses: [{prefix: 172.16.4.0/24}]
      address_family_ipv4: {networks: [{prefix: 172.16.1.0/24}]}
      address_family_ipv6: {networks: [{prefix: "fd00:1::/64"}]}
    - name: shared
      rd: "10.0.0.1:3001"
      route_targets:
        import: [{address_family: evpn, route_targets: ["65000:20", "65000:10"]}]
        export: [{address_family: evpn, route_targets: ["65000:20"], route_map: netwright-own-shared}]
      router_id: 10.0.0.1
      maximum_paths: {paths: 64}
      neighbors: [{ip_address: 198.51.100.1, peer_group: isp-v4, remote_as: "64500"}]
      address_family_ipv4: {neighbors: [{ip_address: 198.51.100.1, route_map_out: out-v4}]}
