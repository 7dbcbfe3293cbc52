"""Asks when a column's meaning is in doubt. `every.py` lists the checks."""
