"""Looks at a school through its broker, as it is now: the health of units, and their seats."""
