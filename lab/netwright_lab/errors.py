"""What goes wrong with a lab."""

from netwright_compiler.errors import BadInput, NetwrightError


class LabError(NetwrightError):
    """The machine, or a program that the lab runs, did not do its part."""


class LabNotRunning(BadInput):
    def __init__(self) -> None:
        super().__init__("lab-not-running", "the lab is not running", help="start it with `netwright lab up`")
