"""What `trace` answers."""

from netwright_compiler.base.frozen import Frozen


class Branch(Frozen):
    switches: tuple[str, ...]
    outcome: str


class HostBranch(Branch):
    steps: tuple[str, ...]  # the packet's ports, VLANs, VRFs and tunnels


class Route(Frozen):
    """What becomes of traffic to one destination."""

    destination: str
    delivered: bool  # on every branch, listed or not
    branches: tuple[Branch, ...]  # a failing one comes first
    complete: bool  # false when there are more branches than are listed
    cause: str = ""
    intent: str = ""
    sender: str = ""  # a host, with its address and its tenant
    receiver: str = ""


class Traced(Frozen):
    source: str
    delivered: bool
    converged: bool  # if not, these are the routes of one moment
    routes: tuple[Route, ...]
    more_pairs: bool = False  # between hosts, there are pairs of addresses that are judged and not listed
