"""Stand-ins for switches that cannot run here. They speak the real protocols and run no vendor's code."""
