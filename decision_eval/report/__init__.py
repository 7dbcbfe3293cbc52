"""Figures and the HTML page. Reads Results only."""
