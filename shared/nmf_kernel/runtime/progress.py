"""The progress bar of a fit."""

import sys
import time
from concurrent.futures import CancelledError
from contextvars import ContextVar
from threading import Event
from typing import Any

#: Seconds that a fit runs before it shows a bar unasked.
DELAY = 2.0
#: Ctrl-C reaches the main thread alone. A fit on another ends once one of these is set.
STOP_SIGNALS: ContextVar[tuple[Event, ...]] = ContextVar("stop_signals", default=())


class Progress:
    """Counts a fit's steps on a tqdm bar, which is not even imported by a quick fit.

    Parameters
    ----------
    show : bool or None
        None shows the bar after `DELAY`, on a terminal or in a notebook.
    """

    def __init__(self, show: bool | None = False) -> None:
        self._show = show
        self._due = time.monotonic() + (0 if show else DELAY)
        self._steps = 0
        self._bar: Any = None

    def step(self, stage: str) -> None:
        """Count one step of `stage`."""
        if any(map(Event.is_set, STOP_SIGNALS.get())):
            raise CancelledError
        self._steps += 1
        if self._bar is not None:
            self._bar.set_description(stage, refresh=False)
            self._bar.update()
        elif self._show is not False and time.monotonic() >= self._due:
            from tqdm.auto import tqdm

            # With disable=None tqdm asks for a terminal, which a notebook's stream is not.
            disable = False if self._show or "ipykernel" in sys.modules else None
            self._bar = tqdm(
                desc=stage, initial=self._steps, unit=" steps", leave=False, disable=disable
            )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Progress, ()
