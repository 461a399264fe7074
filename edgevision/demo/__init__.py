"""A drawn classroom whose truth is known, and the tour that `edgevision demo` gives of it."""
