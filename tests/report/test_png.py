import io

import numpy as np
import pytest
from PIL import Image

from decision_eval.report.png import encoded


@pytest.mark.parametrize("shape", [(1, 1), (37, 501), (900, 3)])
def test_another_library_reads_the_same_pixels(shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 4), dtype=np.uint8)
    pixels[::2] = 255
    content = encoded(pixels, 300, "a figure")
    Image.open(io.BytesIO(content)).verify()  # every chunk's checksum
    with Image.open(io.BytesIO(content)) as image:
        assert np.array_equal(image, pixels)
        assert image.info["Software"] == "a figure"
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
