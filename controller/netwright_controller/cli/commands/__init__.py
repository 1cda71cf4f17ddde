"""One module for each group of commands. They import heavy libraries inside the command that needs them."""
