"""The intent's keys for what switches and hosts are called, where they stand, and how they are managed."""

from typing import Annotated, ClassVar

from netwright_compiler.features.interfaces import Cabling, Panels
from netwright_compiler.intent import values as v
from netwright_compiler.intent.decoding import Keys, Section, key
from netwright_compiler.intent.templates import HostnameTemplate

Units = Annotated[int, v.whole(1, 100)]
Number = Annotated[int, v.whole(1, 100_000)]


class Racks(Section):
    units: Units = key("The height of every rack.", 42)
    width: v.Centimetres = key("From one rack to the next. 0.6 m by default.", 60)
    row_spacing: v.Centimetres = key("From one row to the next. 2.4 m by default.", 240)
    tray: v.Centimetres = key("From the top of a rack up to the cable tray. 0.5 m by default.", 50)
    slack: v.Centimetres = key("Added to every cable. 1 m by default.", 100)
    panels: Panels = key("Patch panels between two rows.", 0)
    rows: dict[v.Label, Number] = key("Pins the order of rows across the hall, from 1.", {})


class Placing(Keys):
    hostname: HostnameTemplate | None = key("A template for hostnames.", None)
    building: v.Label = key("In place of the building that its block gives.", "")
    row: v.Label = key("In place of the row that its block gives.", "")
    rack: Number | None = key("Pins the rack, by its number along the row.", None)
    unit: Units | None = key("Pins the lowest rack unit that it takes.", None)
    height: Units | None = key("In rack units. By default a switch's model says, or else it is 1.", None)
    per_rack: Units | None = key("The most of its group that one rack may hold.", None)


class HostOverride(Placing, Section):
    name: v.Hostname = key("Pins the hostname.", "")


class OutOfBand(Cabling):
    shorthand: ClassVar[str] = "to"
    to: v.Selector = key("The out-of-band switches, of which the nearest is used; or `none`.")
    speed: v.Speed | None = key("Of the management port. 1G by default.", None)
