"""Whether a network will behave: one set of checks over three engines."""
