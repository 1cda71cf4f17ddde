"""The module in which NAPALM looks for the `frr` driver."""
