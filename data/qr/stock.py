# SPDX-License-Identifier: LGPL-2.1-or-later
"""Things that are slow to draw, kept so that each is used many times."""

from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

from numpy.random import Generator

Item = TypeVar("Item")


class Stock(Generic[Item]):
    """It grows, and then renews itself."""

    def __init__(self, rng: Generator, make: Callable[[], Item], uses: int) -> None:
        self.rng, self.make, self.uses = rng, make, uses
        self.items = deque((make() for _ in range(20)), 400)

    def pick(self) -> Item:
        if self.rng.random() * self.uses < 1:
            self.items.append(self.make())
        return self.items[self.rng.integers(len(self.items))]
