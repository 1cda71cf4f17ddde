"""Emulated networks: running them, probing them and breaking them."""
