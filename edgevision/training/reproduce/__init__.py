"""The papers' experiments, run with both recipes. docs/papers.md gives the method."""
