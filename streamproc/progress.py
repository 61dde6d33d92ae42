"""How long jobs say where they are."""

from collections.abc import Callable

# Called with the stage, how much more of it is done, and its total if that is known.
Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    """Tell nobody."""
