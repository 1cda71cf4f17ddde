"""Events, store, planner, rollout, command line and HTTP API."""
