"""What exists and what is joined to what, before any port or address is chosen."""
