"""The HTTP API and the web console, over the functions that the command line calls."""
