"""Prepares boot folders and broker accounts in the office, and imports a boot folder on a unit."""
