"""Pictures of the topology, one block at a time."""
