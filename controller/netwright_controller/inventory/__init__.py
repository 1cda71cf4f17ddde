"""The operator's own switches: where they are, how to trust them, and how they come under management."""
