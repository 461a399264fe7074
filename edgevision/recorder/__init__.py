"""The school server's database of every unit's events, summaries and rooms."""
