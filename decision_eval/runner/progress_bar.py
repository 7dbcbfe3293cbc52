"""What `progress=True` shows: a bar on a terminal, and a line now and then in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from ..wording import span

LOG_SECONDS = 10
REDRAW_SECONDS = 0.1


@contextmanager
def progress_bar(wanted: bool) -> Iterator[Callable[[int, int, float, float, float | None], None]]:
    """Gives the function that shows a run's state."""
    console = Console(stderr=True, quiet=not wanted, highlight=False, emoji=False)
    live = wanted and console.is_terminal
    shown = 0.0
    # No thread of its own redraws the bar, so that assistants can be forked (workers.py).
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, disable=not live, auto_refresh=False) as bars:
        bar = bars.add_task("", total=1, visible=False)

        def show(done: int, total: int, share: float, seconds: float, seconds_left: float | None) -> None:
            nonlocal shown
            if not done:
                console.print(f"{total:,} tasks to run" if total else "All tasks are already in the store")
                shown = 0.0
                return
            text = f"{done:,} of {total:,} tasks in {span(seconds)}"
            if seconds_left:
                text += f", about {span(seconds_left)} left"
            if seconds - shown > (REDRAW_SECONDS if live else LOG_SECONDS) or done == total:
                shown = seconds
                if live:
                    bars.update(bar, completed=share, description=text, visible=True, refresh=True)
                else:
                    console.print(text)

        yield show
