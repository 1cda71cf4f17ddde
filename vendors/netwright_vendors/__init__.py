"""Platforms: one folder each, with its renderer, canonical form and driver."""
