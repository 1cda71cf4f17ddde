"""The built-in engine: routes and forwarding computed from GSCs alone. Sets of prefixes are in `prefixes`."""

from netwright_twin.engine.bgp import Offer
from netwright_twin.engine.fib import Fib, NextHopGroup
from netwright_twin.engine.multipath import comparable_table
from netwright_twin.engine.network import Network
from netwright_twin.engine.node import Node, is_plain
from netwright_twin.engine.peers import Admission, Peer, external_sessions
from netwright_twin.engine.policy import Route
from netwright_twin.engine.topology import Failures, Peering, Session
from netwright_twin.engine.tracing import Branch
from netwright_twin.engine.underlay import underlay_of
