"""Bounds on input, far above real use. Each is checked before the work that it guards."""

FILE_BYTES = 4 * 2**20
CSV_BYTES = 64 * 2**20
FILES = 256
NESTING = 64
VALUES = 500_000  # in one YAML file, with aliases expanded
EXPRESSION_LENGTH = 400
BLOCK_DEPTH = 32
SWITCHES = 100_000
BLOCKS = 100_000
LINKS = 1_500_000
ATTACHMENTS = 1_500_000
TENANTS = 20_000
SUBNETS = 100_000
PARTNERS = 200_000  # pairs of tenants that exchange routes
TENANT_PREFIXES = 1_000_000  # in all tenants' tables together, with those of their partners
MEMBERSHIPS = 3_000_000  # of a host's NIC or bond in a subnet
CAGES = 8192
EXPRESSION_TERMS = 64
PARAMETER_DEPTH = 32  # parameters that are defined by one another
ACL_ENTRIES = 20_000  # in one ACL, with one for each combination of a rule's prefixes and ports
POLICY_TERMS = 1000
INCLUDE_DEPTH = 64  # policies that include one another
