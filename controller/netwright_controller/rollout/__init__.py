"""Takes a change to a target, and brings the target back to a known state when that fails."""
