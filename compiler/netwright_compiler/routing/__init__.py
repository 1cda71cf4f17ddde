"""The routing part of each GSC."""
