"""Deciding the order of a rollout. Pure: it reads no switch and no store."""
