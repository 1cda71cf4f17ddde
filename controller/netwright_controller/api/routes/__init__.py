"""One module for each kind of thing under /api/."""
