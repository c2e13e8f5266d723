# SPDX-License-Identifier: LGPL-2.1-or-later
"""Grass, fur, gravel and bark, whose fine grain is like that of a distant code."""

import cv2
import numpy as np
from fields import SIZE, Field, Picture, clouds, picture, spread, waves
from numpy.random import Generator


def _strands(rng: Generator) -> Field:
    """Grass, fur and twigs, darker where they lie deeper."""
    flat = np.zeros((SIZE, SIZE), np.uint8)
    length, weight, disorder = spread(rng, 3, 40), int(spread(rng, 1, 4)), spread(rng, 0.1, 2)
    flow, count = waves(rng, int(rng.integers(2, 8))), int(spread(rng, 2000, 12000) / length / weight) + 1
    for depth in np.linspace(0.3, 1, 8):
        roots = rng.integers(0, SIZE, (count, 2))
        turns = flow[roots[:, 1], roots[:, 0]][:, None] + rng.normal(0, disorder, (count, 1)) + [0, 0, disorder / 2]
        reach = length * rng.uniform(0.3, 1, (count, 1)) * [0, 0.5, 1]
        points = roots[:, None] + np.stack([np.cos(turns), np.sin(turns)], 2) * reach[..., None]
        cv2.polylines(flat, list(points.astype(np.int32)), False, [255 * depth * rng.uniform(0.5, 1)], weight)
    return np.asarray(cv2.GaussianBlur(flat, (0, 0), 0.6), np.float32)


def _lit_from_the_side(rng: Generator, height: Field) -> Field:
    slope = cv2.Sobel(height, -1, 1, 0) * rng.normal() + cv2.Sobel(height, -1, 0, 1) * rng.normal()
    return np.asarray(slope / (slope.std() + 1e-6), np.float32)


def _pebbles(rng: Generator) -> Field:
    """Stones, scales and leaves: cells around random seeds."""
    seeds = rng.random((SIZE, SIZE)) > spread(rng, 0.001, 0.06)
    distance, cell = cv2.distanceTransformWithLabels(seeds.view(np.uint8), cv2.DIST_L2, 3)
    shades = rng.standard_normal(cell.max() + 1, np.float32)[cell]
    gaps = distance / distance.std() * rng.uniform(0, 1.5)
    field = shades - gaps + _lit_from_the_side(rng, np.asarray(distance, np.float32)) * rng.uniform(0, 1)
    return np.asarray(cv2.GaussianBlur(field, (0, 0), 0.6), np.float32)


def _relief(rng: Generator) -> Field:
    """Rock, bark, water and crumpled foil."""
    height = clouds(rng)
    height = np.abs(height) if rng.random() < 0.5 else height
    return _lit_from_the_side(rng, height) + height * np.float32(rng.uniform(0, 1))


def ground(rng: Generator) -> Picture:
    """One of these, in uneven light."""
    field = [_strands, _pebbles, _relief][rng.integers(3)](rng)
    field = (field - field.mean()) / field.std() * np.exp(waves(rng, int(spread(rng, 3, 20))) * rng.uniform(0, 0.5))
    return picture(rng.uniform(50, 170) * np.exp(field * spread(rng, 0.12, 0.8) + clouds(rng) * spread(rng, 0.05, 0.4)))
