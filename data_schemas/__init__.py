"""Data dictionaries of the bundled studies, as Frictionless Table Schema v2."""
