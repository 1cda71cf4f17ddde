"""EOS's config as Batfish takes it."""

import re

from netwright_vendors.api.platform import Config
from netwright_vendors.api.profile import labelled

# With an aggregate in a tenant's VRF Batfish finds no stable routing, and then gives no underlay either.
_VRF_AGGREGATE = re.compile(r"(?m)^ {6}aggregate-address .*\n")
_LABELLED = labelled("!", "arista")  # left to guess, Batfish reads EOS as IOS


def files(name: str, config: Config) -> dict[str, str]:
    return _LABELLED(name, {file: _VRF_AGGREGATE.sub("", text) for file, text in config.items()})
