"""What `progress=True` shows: a bar on a terminal, and a line now and then in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ..wording import span

LOG_SECONDS = 10


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[int, int, float, float, float | None], None]]:
    """Gives the function that shows a run's state."""
    console = Console(stderr=True, quiet=not wanted, highlight=False, emoji=False)
    live = wanted and console.is_terminal
    logged = 0.0
    with Progress(BarColumn(), TextColumn("{task.description}"), console=console, disable=not live) as bars:
        bar = bars.add_task("", total=1, visible=False)

        def show(done: int, total: int, share: float, seconds: float, seconds_left: float | None) -> None:
            nonlocal logged
            if not done:
                console.print(f"{total:,} tasks to run" if total else "All tasks are already in the store")
                logged = 0.0
                return
            text = f"{done:,} of {total:,} tasks in {span(seconds)}"
            if seconds_left:
                text += f", about {span(seconds_left)} left"
            bars.update(bar, completed=share, description=text, visible=True)
            if not live and (seconds - logged > LOG_SECONDS or done == total):
                console.print(text)
                logged = seconds

        yield show
