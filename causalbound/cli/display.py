"""Standard output during a run: results as they come and, on a terminal, the progress."""

import select
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from causalbound.cli.pool import TICK_SECONDS, News

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

# A run that ends sooner shows no progress.
QUIET_SECONDS = 0.7


class Display:
    def __init__(self, command: str, total: int) -> None:
        self.command, self.total = command, total
        self.start = time.monotonic()
        self.due = self.start + QUIET_SECONDS
        self.on_terminal = sys.stdout.isatty()
        self.live: Live | None = None
        self.unwritten: list[str] = []

    def write(self, text: str) -> None:
        self.unwritten.append(text)
        if not self.live:
            self._flush()

    def update(self, done: int, news: News) -> None:
        """Raises BrokenPipeError if nobody reads any more, without waiting for the next result."""
        if done == self.total or time.monotonic() < self.due:
            return
        self.due = time.monotonic() + TICK_SECONDS
        if self.on_terminal:
            self._draw(done, news)
        elif hasattr(select, "poll"):
            watch = select.poll()
            watch.register(sys.stdout, 0)
            if any(event & (select.POLLERR | select.POLLHUP) for _, event in watch.poll(0)):
                raise BrokenPipeError

    def close(self) -> None:
        if self.live:
            self.live.stop()
            self.live = None
        self._flush()

    def _flush(self) -> None:
        text, self.unwritten = "".join(self.unwritten), []
        if self.live and text:
            from rich.segment import Segment, Segments

            self.live.console.print(Segments([Segment(text)]), crop=False)
        elif text:
            sys.stdout.write(text)
            sys.stdout.flush()

    def _draw(self, done: int, news: News) -> None:
        from rich.console import Group
        from rich.live import Live

        if not self.live:
            # Without a thread to refresh it, since workers are forked from this process.
            self.live = Live(
                auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self.live.start()
        self.live.update(Group(*self._progress(done, news)), refresh=True)
        self._flush()

    def _progress(self, done: int, news: News) -> Iterator["RenderableType"]:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        from causalbound.report.escape import visible
        from causalbound.report.layout import Paragraph
        from causalbound.report.screen import Screen

        elapsed = f"{time.monotonic() - self.start:.0f} s"
        line = Table.grid(padding=(0, 1))
        if self.total > 1:
            line.add_row(
                ProgressBar(self.total, done, 30), f"{done:,} of {self.total:,} specs, {elapsed}"
            )
            yield line
        elif news.progress and news.progress.share < 1:
            stage, share = visible(news.progress.stage, sys.stdout.encoding), news.progress.share
            line.add_row(ProgressBar(1, share, 30), Text(f"{stage}, {share:.0%}, {elapsed}"))
            yield line
        elif news.answers:
            view = import_module(f"causalbound.report.{self.command}")
            yield Paragraph(f"Searching for {elapsed}. Ctrl-C stops with these bounds.", "dim", 0)
            yield view.table(news.answers, Screen.of(sys.stdout))
        else:
            yield Paragraph(f"Working for {elapsed}.", "dim", 0)
