# SPDX-License-Identifier: LGPL-2.1-or-later
"""A real super-resolution model beats bicubic scaling on a photo. Usage: espcn.py SHARED-FOLDER"""

import sys
import unittest
from pathlib import Path

import numpy as np
from harness import run
from PIL import Image

SHARED = Path(sys.argv[1])


def photo(name, width, height):
    """Cut, or extended by its mirror image, to that size."""
    pixels = np.asarray(Image.open(SHARED / "media" / name).convert("RGB"))
    return Image.fromarray(np.pad(pixels, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width])


def psnr(picture, original):
    return 10 * np.log10(255**2 / np.mean((np.asarray(picture, float)[..., :3] - np.asarray(original)) ** 2))


class Espcn(unittest.TestCase):
    def test_beats_bicubic(self):
        for name, original in [
            ("own size", photo("astronaut.png", 672, 672)),
            ("tiled", photo("street.png", 900, 750)),
            ("padded", photo("coffee.png", 600, 399)),
        ]:
            small = original.resize((original.width // 3, original.height // 3), Image.Resampling.BICUBIC)
            bicubic = psnr(small.resize(original.size, Image.Resampling.BICUBIC), original)
            for backend in ("cpu", "gl"):
                with self.subTest(name, backend=backend):
                    large = run(np.asarray(small), model=SHARED / "models/espcn_x3/model.onnx", backend=backend)
                    print(f"{name}, {small.size}, {backend}: {psnr(large, original):.2f} dB, bicubic {bicubic:.2f} dB")
                    self.assertGreater(psnr(large, original), bicubic)


unittest.main(argv=sys.argv[:1])
