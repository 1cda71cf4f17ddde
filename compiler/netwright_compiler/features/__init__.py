"""What a switch can be configured to do. Each feature is one module, and one line in `FEATURES`."""

from netwright_compiler.features import (
    acl_bindings,
    aggregates,
    bgp,
    bonds,
    confederations,
    dsf,
    evpn,
    external,
    host_bgp,
    interfaces,
    management,
    openr,
    policy,
    prefixes,
    roce,
    snippets,
    static,
    tenant_hosts,
    tenants,
    vlans,
)
from netwright_compiler.features.feature import Feature

# The hooks run in this order, so a feature comes after those whose part of the GSC it reads or extends.
FEATURES: tuple[type[Feature], ...] = (
    interfaces.InterfacesFeature,
    vlans.VlanFeature,
    bgp.BgpFeature,
    confederations.ConfederationFeature,
    aggregates.AggregateFeature,
    prefixes.PrefixesFeature,
    static.StaticRouteFeature,
    bonds.BondFeature,
    tenants.TenantFeature,
    evpn.EvpnFeature,
    tenant_hosts.TenantHostFeature,
    host_bgp.HostBgpFeature,
    external.ExternalFeature,
    policy.PolicyFeature,
    acl_bindings.AclFeature,
    openr.OpenrFeature,
    dsf.DsfFeature,
    roce.RoceFeature,
    management.ManagementFeature,
    snippets.SnippetFeature,
)
