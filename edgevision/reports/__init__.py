"""Turns a recording into a page or a spreadsheet: spans of time, their tallies, and charts."""
