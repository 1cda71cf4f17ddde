"""The lab that needs no Docker: a set of Linux namespaces for each switch."""
