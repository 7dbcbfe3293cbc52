"""Mechanisms, and the masks that they draw: which cells to delete."""

from .masks import draw_mask, obstacles, redraw
from .mechanisms import Mechanism, parse
from .together import lost_with, spread_mask, with_companions

__all__ = ["Mechanism", "draw_mask", "lost_with", "obstacles", "parse", "redraw", "spread_mask", "with_companions"]
