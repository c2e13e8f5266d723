# SPDX-License-Identifier: LGPL-2.1-or-later
"""Puts shades and flat pictures on a scene."""

import cv2
import numpy as np
from fields import Picture
from geometry import SQUARE, Points


def fill(scene: Picture, outline: Points, shade: float) -> None:
    outline = outline.clip(-4000, 4000)  # a corner near the horizon is very far away
    cv2.fillConvexPoly(scene, ((outline - 0.5) * 16).astype(np.int32), [shade], cv2.LINE_AA, 4)


def paste(scene: Picture, outline: Points, flat: Picture) -> None:
    """Shows the flat picture, of the scene's size, inside any outline."""
    mask = np.zeros_like(scene)
    cv2.fillPoly(mask, [outline.astype(np.int32)], [255])
    cv2.copyTo(flat, mask, scene)


def imprint(scene: Picture, flat: Picture, quad: Points, ink: float, detail: float = 1) -> None:
    """Lays ink where the flat picture is dark. Detail over 1 aliases, as a careless scaler does."""
    left, top = np.maximum(quad.min(0) - 1, 0).astype(int)
    right, bottom = np.maximum(quad.max(0) + 2, 0).astype(int)
    region = scene[top:bottom, left:right]
    if region.size == 0:
        return
    size = (np.linalg.norm(quad[[1, 3]] - quad[0], axis=1) * 1.3 * detail).clip(max=900).astype(int) + 2
    while min(flat.shape) >= 3 * size.max():  # halving is much faster than any other shrinking
        height, width = np.array(flat.shape) // 2
        flat = np.asarray(cv2.resize(flat, (int(width), int(height))), np.uint8)
    cover = 255 - cv2.resize(flat, size.tolist(), interpolation=cv2.INTER_AREA)
    source = ((SQUARE + 1) / 2 * size - 0.5).astype(np.float32)
    homography = cv2.getPerspectiveTransform(source, (quad - (left, top) - 0.5).astype(np.float32))
    alpha = cv2.warpPerspective(cover, homography, region.shape[::-1]) * np.float32(1 / 255)
    region[:] = region + (np.float32(ink) - region) * alpha
