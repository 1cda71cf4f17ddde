"""EOS's config as Batfish takes it."""

import re

from netwright_vendors.api.platform import Config
from netwright_vendors.api.profile import labelled

# With an aggregate in a tenant's VRF Batfish finds no stable routing, and then gives no underlay either.
_VRF_AGGREGATE = re.compile(r"(?m)^ {6}aggregate-address .*\n")
# What keeps a VRF from exporting its partners' routes. Batfish's tables of VRFs are never judged.
_OWN_ROUTES = re.compile(r"(?m)^.* netwright-own-.*\n")
_LABELLED = labelled("!", "arista")  # left to guess, Batfish reads EOS as IOS


def files(name: str, config: Config) -> dict[str, str]:
    texts = {file: _OWN_ROUTES.sub("", _VRF_AGGREGATE.sub("", text)) for file, text in config.items()}
    return _LABELLED(name, texts)
