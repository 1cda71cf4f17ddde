"""Changes to a network's intent: recording them, and reading back what each one built."""
