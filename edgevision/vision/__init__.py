"""From pixels to heads: the Python side of the forest core."""
