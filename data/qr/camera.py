# SPDX-License-Identifier: LGPL-2.1-or-later
"""What light and a cheap camera do to a scene."""

import cv2
import numpy as np
from fields import Field, Picture, picture, spread, waves
from numpy.random import Generator

NOISE = np.random.default_rng(0).standard_normal(1 << 22, np.float32)  # too slow to draw for each scene


def _lamp(rng: Generator, size: int) -> Field:
    """A torch's spot, with its halo."""
    across, down = (
        (np.arange(size, dtype=np.float32) - np.float32(rng.uniform(0, size))) / np.float32(reach)
        for reach in spread(rng, 6, 35) * rng.uniform(0.7, 1.4, 2)
    )
    return np.asarray(600 / (1 + across**2 + down[:, None] ** 2) ** spread(rng, 1.2, 3), np.float32)


def _lit(rng: Generator, scene: Picture) -> Field:
    size = len(scene)
    light = rng.uniform(0.4, 1.4) * np.exp(waves(rng, int(rng.integers(2, 7)), size) * spread(rng, 0.04, 0.35))
    if rng.random() < 0.15:  # shadows with edges
        shadow = (waves(rng, int(rng.integers(2, 9)), size) * spread(rng, 2, 40)).clip(0, 1)
        light *= 1 - shadow * rng.uniform(0.3, 0.75)
    if rng.random() < 0.08:  # a screen's moiré
        y, x = np.indices(scene.shape, np.float32)
        phase = x * rng.normal(0, 0.8) + y * rng.normal(0, 0.8) + waves(rng, 3, size) * rng.uniform(0, 10)
        light *= 1 + np.sin(phase) * rng.uniform(0.05, 0.3)
    image = scene * np.minimum(light, 1.5)
    if rng.random() < 0.2:  # glare
        veil = (waves(rng, int(rng.integers(2, 9)), size) * rng.uniform(0.1, 0.4)).clip(0, 0.8)
        image += (255 - image) * veil
    exposure = spread(rng, 0.05, 0.4) if rng.random() < 0.15 else 1
    image = np.asarray(image * exposure, np.float32)
    if rng.random() < (0.03 if exposure == 1 else 0.4):
        image += _lamp(rng, size)
    for _ in range(rng.integers(40) if rng.random() < (0.06 if exposure == 1 else 0.4) else 0):  # reflections of lamps
        points = rng.uniform(0, size, 2) + rng.normal(0, spread(rng, 2, 50), (3, 2))
        cv2.polylines(image, [points.astype(np.int32)], False, [255], int(rng.integers(1, 4)))
    return image


def _streak(rng: Generator, length: float) -> Field:
    """What a point becomes when the camera moves."""
    reach, turn = int(length / 2) + 1, rng.uniform(0, np.pi)
    y, x = np.indices((2 * reach + 1,) * 2, np.float32) - reach
    along, across = abs(x * np.cos(turn) + y * np.sin(turn)), abs(y * np.cos(turn) - x * np.sin(turn))
    streak = (length / 2 + 0.5 - along).clip(0, 1) * (1 - across).clip(0, 1)
    return np.asarray(streak / streak.sum(), np.float32)


def _blurred(rng: Generator, image: Field, module: float) -> Field:
    """A lens mixes light, not pixel values, so bright paper eats into the ink."""
    is_linear = rng.random() < 0.5
    image = image * image if is_linear else image
    if rng.random() < 0.5:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), spread(rng, 0.3, 0.45 + module * 0.6)), np.float32)
    if rng.random() < 0.16:
        image = np.asarray(cv2.filter2D(image, -1, _streak(rng, 1 + module * spread(rng, 0.7, 4.5))), np.float32)
    return np.sqrt(np.abs(image)) if is_linear else image


def _compressed(rng: Generator, scene: Picture) -> Picture:
    packed = cv2.imencode(".jpg", scene, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), np.uint8)


def photograph(rng: Generator, scene: Picture, module: float) -> Picture:
    """Blur grows with `module`, the size in pixels of the finest detail that matters."""
    image = _blurred(rng, _lit(rng, scene), module)
    if rng.random() < 0.15:  # sharpening
        image += (image - cv2.GaussianBlur(image, (0, 0), spread(rng, 0.7, 2))) * rng.uniform(0.3, 1.5)
    grain = rng.exponential(0.15) * np.sqrt(abs(image.mean()))
    noise = NOISE[rng.integers(len(NOISE) - image.size) :][: image.size].reshape(image.shape)
    scene = picture(image + noise * np.float32(grain))
    if rng.random() < 0.3:  # a picture with fewer pixels than the input
        size = (len(scene) * rng.uniform(np.clip(0.85 / module, 0.3, 0.78), 1, 2)).astype(int).tolist()
        small = picture(cv2.resize(scene, size, interpolation=int(rng.choice([cv2.INTER_AREA, cv2.INTER_LINEAR]))))
        return picture(cv2.resize(_compressed(rng, small), scene.shape))
    return _compressed(rng, scene) if rng.random() < 0.5 else scene
