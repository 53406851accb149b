"""The generator's random choices, kept as a tree so that a query can be shrunk.

Replaying a pruned tree runs the same generator, so a shrunk query is as well typed and as free of
ties as the original. Choice 0 is always the simplest, and a missing choice is 0.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Tree:
    label: str
    draws: list[int] = field(default_factory=list)
    children: list["Tree"] = field(default_factory=list)

    def descendants(self) -> Iterator["Tree"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def simpler(self) -> Iterator["Tree"]:
        """Trees that differ from this one in one place, the boldest first."""
        yield Tree(self.label)
        yield from (tree for tree in self.descendants() if tree.label == self.label)
        for at, draw in enumerate(self.draws):
            for lower in {0, draw - 1} if draw else ():
                yield replace(self, draws=[*self.draws[:at], lower, *self.draws[at + 1 :]])
        for at, child in enumerate(self.children):
            before, after = self.children[:at], self.children[at + 1 :]
            yield replace(self, children=before + after)
            yield from (replace(self, children=[*before, new, *after]) for new in child.simpler())


class Choices:
    """Draws from a seed, or replays a tree. Either way, `tree` records what was chosen."""

    def __init__(self, origin: str | Tree) -> None:
        self.rng = random.Random(origin) if isinstance(origin, str) else None
        self.script = origin if isinstance(origin, Tree) else Tree("")
        self.tree = Tree("")

    @contextmanager
    def branch(self, label: str) -> Iterator[None]:
        script, tree = self.script, self.tree
        taken = sum(child.label == label for child in tree.children)
        left = [child for child in script.children if child.label == label][taken:]
        self.script, self.tree = left[0] if left else Tree(label), Tree(label)
        tree.children.append(self.tree)
        yield
        self.script, self.tree = script, tree

    def draw(self, weights: Sequence[float]) -> int:
        if self.rng:
            [drawn] = self.rng.choices(range(len(weights)), weights)
        else:
            at = len(self.tree.draws)
            drawn = self.script.draws[at] if at < len(self.script.draws) else 0
            if drawn >= len(weights) or not weights[drawn]:
                drawn = next(number for number, weight in enumerate(weights) if weight)
        self.tree.draws.append(drawn)
        return drawn

    def chance(self, share: float) -> bool:
        return self.draw([1 - share, share]) == 1

    def pick(self, options: Sequence[T]) -> T:
        return options[self.draw([1] * len(options))]

    def some(self, options: Sequence[T], most: int) -> list[T]:
        """At least one, each once."""
        left = list(options)
        count = self.pick(range(1, min(most, len(left)) + 1))
        return [left.pop(self.draw([1] * len(left))) for _ in range(count)]

    def one_of(self, *options: tuple[float, Callable[[], T]]) -> T:
        """Calls one option, by weight. A weight of 0 rules it out."""
        return options[self.draw([weight for weight, _ in options])][1]()
