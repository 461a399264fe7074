"""Builds and measures models. The unit never imports this package."""
