"""An operator's questions to the built-in engine: where does this traffic go, and what if this were down?"""

from netwright_twin.questions.host_traces import flow_of
from netwright_twin.questions.load import load
from netwright_twin.questions.routes import DEFAULT_VRF, Table, routes
from netwright_twin.questions.supposing import what_if
from netwright_twin.questions.traces import trace
