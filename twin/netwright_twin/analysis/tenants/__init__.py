"""Which hosts must reach one another and which must not, and whether they do."""

from netwright_twin.analysis.tenants.claims import losses
from netwright_twin.analysis.tenants.isolation import Leak, leaks
from netwright_twin.analysis.tenants.pairs import Loss
