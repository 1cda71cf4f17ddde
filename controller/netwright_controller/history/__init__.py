"""Reading the history: logs, diffs, blame, audits, replay, export and import."""
