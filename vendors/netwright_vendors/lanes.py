"""How many of a cage's electrical lanes a port runs on."""

from netwright_compiler.gsc import Hardware

_USUAL = {40: 4, 50: 2, 100: 4, 200: 4, 400: 8, 800: 8, 1600: 8}


def lanes_used(hardware: Hardware, speed: int, split: int) -> int:
    return max(1, min(_USUAL.get(speed, 1), hardware.lanes // split))
