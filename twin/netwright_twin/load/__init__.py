"""How full the declared traffic makes each link, and what each job gets. `docs/load.md` has the model.

The modules build on one another in this order: `members` (who sends), `ways` (how traffic enters and leaves
the underlay), `spreading` (its way over the next hops), `offering` (how much enters where), `meter` (the
totals), `sharing` (what jobs get of links that are too full), `drawing` and `failures` (which failures are
alike), `reporting` and `study`.
"""

from netwright_twin.load.meter import LoadMeter, Loads
from netwright_twin.load.reporting import overload
from netwright_twin.load.spreading import Hop
from netwright_twin.load.study import LoadStudy
