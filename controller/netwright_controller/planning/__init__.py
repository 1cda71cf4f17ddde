"""Deciding the order of a rollout. It reads neither a switch nor the store."""
