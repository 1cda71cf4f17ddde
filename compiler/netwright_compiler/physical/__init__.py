"""Ports and cables."""
