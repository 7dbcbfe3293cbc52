"""Pixels as a PNG file (ISO/IEC 15948).

Pillow tries four filters on each row, which takes longer than drawing the figure. A plot's flat colours compress as
well with none.
"""

import struct

import numpy as np
from isal import isal_zlib

_START = b"\x89PNG\r\n\x1a\n"
_NO_FILTER = b"\0"
_BITS, _RGBA, _PER_METRE = 8, 6, 1


def encoded(pixels: np.ndarray, dpi: int, software: str) -> bytes:
    """`pixels` are bytes of shape (height, width, 4). The file names `software` near its start."""
    height, width, _ = pixels.shape
    compressor = isal_zlib.compressobj()
    rows = [compressor.compress(_NO_FILTER + row.tobytes()) for row in pixels]
    dots_per_metre = round(dpi / 0.0254)
    chunks = [
        _chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, _BITS, _RGBA)),
        _chunk(b"tEXt", b"Software\0" + software.encode("latin-1")),
        _chunk(b"pHYs", struct.pack(">IIB", dots_per_metre, dots_per_metre, _PER_METRE)),
        _chunk(b"IDAT", b"".join(rows) + compressor.flush()),
        _chunk(b"IEND", b""),
    ]
    return _START + b"".join(chunks)


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", isal_zlib.crc32(kind + content))
