"""Python imports this at start-up in each process that a test starts, through PYTHONPATH."""

import dial_guard

dial_guard.install()
