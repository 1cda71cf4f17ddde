"""Intent to network model to generic switch config. Pure, and knows no vendor."""
