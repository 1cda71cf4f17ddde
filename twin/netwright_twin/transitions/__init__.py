"""Checks of the states that a rollout passes through between two networks."""

from netwright_twin.transitions.attachments import Attached, Gateway, Homes, listening, may_share_hosts, works
from netwright_twin.transitions.hosts import lasting, lost_traffic, moved, overlay_of
from netwright_twin.transitions.independence import MOST_GROUPS, NotIndependent, combinations
from netwright_twin.transitions.invariant import Invariant
from netwright_twin.transitions.load import Declared
from netwright_twin.transitions.peers import unserved_peers
from netwright_twin.transitions.separation import Allowance, Excess, Separation, bound, permits_more
