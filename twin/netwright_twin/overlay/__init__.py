"""Hosts and tenants, on top of the engine's underlay: EVPN routes, and the way of a packet from a host."""

from netwright_twin.overlay.hosts import Endpoint, Hosts
from netwright_twin.overlay.overlay import Overlay
from netwright_twin.overlay.packets import PING, Branch, Flow
from netwright_twin.overlay.tables import TunnelHop, VrfRoute
