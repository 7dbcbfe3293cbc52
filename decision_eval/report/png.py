"""Pixels as a PNG file.

Matplotlib's own writer tries four filters on each row, which takes longer than drawing the figure. PyPNG uses none, and
a plot's flat colours compress nearly as well.
"""

import io

import numpy as np
import png

METRES_PER_INCH = 0.0254


def encoded(pixels: np.ndarray, dpi: int, software: str) -> bytes:
    """`pixels` are bytes of shape (height, width, 4). The file names `software` near its start."""
    height, width, _ = pixels.shape
    per_metre = round(dpi / METRES_PER_INCH)
    resolution = {"x_pixels_per_unit": per_metre, "y_pixels_per_unit": per_metre, "unit_is_meter": True}
    writer = png.Writer(width, height, greyscale=False, alpha=True, compression=1, **resolution)
    unsigned, signed = io.BytesIO(), io.BytesIO()
    writer.write_packed(unsigned, (row.data for row in pixels.reshape(height, -1)))
    header, *rest = png.Reader(bytes=unsigned.getvalue()).chunks()
    png.write_chunks(signed, [header, (b"tEXt", b"Software\0" + software.encode("latin-1")), *rest])
    return signed.getvalue()
