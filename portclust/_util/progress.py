"""How long jobs say where they are."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # the task, the steps done, the steps in all


def silent(task: str, done: int, total: int) -> None:
    """The progress of a run that nobody watches."""
