"""Programs that run inside a lab's nodes. They import the standard library only."""
