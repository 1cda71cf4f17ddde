"""NVUE's tree from a GSC. Each module writes the schema of 5.15, which `older` takes back to earlier ones."""

from msgspec.structs import replace

from netwright_compiler.gsc import Gsc
from netwright_vendors.formats import evpn
from netwright_vendors.platforms.cumulus import older, releases
from netwright_vendors.platforms.cumulus.notation import Document
from netwright_vendors.platforms.cumulus.render import (
    acls,
    bgp,
    control_plane,
    interfaces,
    management,
    policy,
    relay,
    roce,
    snippets,
    static,
    tenants,
)
from netwright_vendors.platforms.cumulus.render.names import native_names
from netwright_vendors.platforms.cumulus.tree import Tree, add
from netwright_vendors.platforms.frr import ranges
from netwright_vendors.platforms.frr.render.evpn import with_subnet_policies


def whole(gsc: Gsc) -> Document:
    release, names = releases.stated(gsc.release), native_names(gsc)
    # Cumulus Linux routes with FRR, so it has FRR's ranges and needs the same policies for EVPN.
    ranges.require(gsc, ())
    gsc = with_subnet_policies(gsc)
    if export := evpn.export_policy(gsc):
        gsc = replace(gsc, policies=(*gsc.policies, export[0]), as_path_lists=gsc.as_path_lists + export[1])
    tree: Tree = {}
    for part in (
        *management.parts(gsc),
        *interfaces.parts(gsc, names),
        *bgp.parts(gsc, names),
        *tenants.parts(gsc, names, release),
        *static.parts(gsc, names),
        *policy.parts(gsc),
        *acls.parts(gsc, names),
        *control_plane.parts(gsc),
        *relay.parts(gsc, names, release),
        *roce.parts(gsc, names),
    ):
        add(tree, part)
    tree = snippets.applied(older.for_release(tree, release), gsc)
    # What some changes do to traffic depends on the chip, and a diff sees only the configs.
    model = " on ".join(filter(None, (gsc.hardware.model, gsc.hardware.chip)))
    return Document(tree, f"5.{release}.0", model)
