"""The program that our SSH drivers run on a switch, so that timer, lock and lease outlive the controller.

`client` and `archive` stay on the controller. The other modules run on the switch, under Python 3.9 or
later, and may import only the standard library and one another.
"""
