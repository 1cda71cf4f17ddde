"""Deciding the order of a rollout. It reads no switch, and only `preview` reads the store."""
