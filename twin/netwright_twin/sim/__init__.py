"""A simulated fleet: switches that keep configs and timers, and route as the built-in engine says."""
