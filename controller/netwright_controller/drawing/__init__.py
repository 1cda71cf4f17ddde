"""Pictures of the topology, one block at a time, and of the racks."""

from netwright_controller.drawing.diagram import TopologyIndex
from netwright_controller.drawing.racks import draw_rows
from netwright_controller.drawing.svg import to_svg
