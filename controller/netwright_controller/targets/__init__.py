"""Where a rollout goes: the simulated fleet, the lab, or the switches of an inventory."""
