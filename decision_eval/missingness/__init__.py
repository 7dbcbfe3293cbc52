"""Mechanisms, and the masks that they draw: which cells to delete."""

from .masks import draw_mask, obstacles, redraw
from .mechanisms import Mechanism, parse

__all__ = ["Mechanism", "draw_mask", "obstacles", "parse", "redraw"]
