# SPDX-License-Identifier: LGPL-2.1-or-later
"""What light and a cheap camera do to a scene."""

import cv2
import numpy as np
from numpy.random import Generator
from textures import Field, Picture, picture, spread, waves

NOISE = np.random.default_rng(0).standard_normal(1 << 22, np.float32)  # too slow to draw for each scene


def _lit(rng: Generator, scene: Picture) -> Field:
    size = len(scene)
    light = rng.uniform(0.35, 1.3) * np.exp(waves(rng, int(rng.integers(2, 7)), size) * spread(rng, 0.04, 0.35))
    if rng.random() < 0.15:  # shadows with edges
        shadow = (waves(rng, int(rng.integers(2, 9)), size) * spread(rng, 2, 40)).clip(0, 1)
        light *= 1 - shadow * rng.uniform(0.3, 0.75)
    if rng.random() < 0.08:  # a screen's moiré
        y, x = np.indices(scene.shape, np.float32)
        phase = x * rng.normal(0, 0.8) + y * rng.normal(0, 0.8) + waves(rng, 3, size) * rng.uniform(0, 10)
        light *= 1 + np.sin(phase) * rng.uniform(0.05, 0.3)
    image = scene * np.minimum(light, 1.3)
    if rng.random() < 0.25:  # glare
        veil = (waves(rng, int(rng.integers(2, 9)), size) * rng.uniform(0.1, 0.4)).clip(0, 0.8)
        image += (255 - image) * veil
    exposure = spread(rng, 0.06, 0.5) if rng.random() < 0.08 else 1
    image = np.asarray(image * exposure, np.float32)
    for _ in range(rng.integers(20) if rng.random() < (0.06 if exposure == 1 else 0.4) else 0):  # reflections of lamps
        points = rng.uniform(0, size, 2) + rng.normal(0, spread(rng, 2, 50), (3, 2))
        cv2.polylines(image, [points.astype(np.int32)], False, [255], int(rng.integers(1, 4)))
    return image


def photograph(rng: Generator, scene: Picture, module: float) -> Picture:
    """Lens and motion blur grow with `module`, the size in pixels of the finest detail that matters."""
    image = _lit(rng, scene)
    if rng.random() < 0.45:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), spread(rng, 0.3, 0.45 + module * 0.6)), np.float32)
    if rng.random() < 0.12:
        reach = int(min(module, 4)) + 1
        streak = np.zeros((2 * reach + 1,) * 2, np.float32)
        end = rng.integers(0, len(streak), 2)
        cv2.line(streak, end.tolist(), (reach, reach), [1])
        image = np.asarray(cv2.filter2D(image, -1, streak / streak.sum()), np.float32)
    if rng.random() < 0.15:  # sharpening
        image += (image - cv2.GaussianBlur(image, (0, 0), 1)) * rng.uniform(0.3, 1.5)
    grain = rng.exponential(0.2) * np.sqrt(abs(image.mean()))
    noise = NOISE[rng.integers(len(NOISE) - image.size) :][: image.size].reshape(image.shape)
    scene = picture(image + noise * np.float32(grain))
    if rng.random() < 0.25:
        packed = cv2.imencode(".jpg", scene, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 95))])[1]
        scene = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), np.uint8)
    return scene
