"""Time and peak memory of one job, in a process of its own.

So no job inherits another's heap, a peer's idle threads end with the peer, and a job that hangs
or crashes costs one row. Memory is the kernel's high-water mark, which does not slow the job.
"""

import ctypes
import gc
import math
import multiprocessing
import re
import signal
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from numba.core import event
from threadpoolctl import threadpool_limits

from benchmarks.datasets import Network

Call = Callable[[], Any]

#: A call is repeated so often, or until the caller's patience ends.
REPEATS = 5
#: Very short calls are repeated for so many seconds in any case.
LEAST_SECONDS = 0.1
#: A first call shorter than this is repeated, since loading code may be much of it.
LOADING_SECONDS = 2


@dataclass(frozen=True)
class Job:
    """What to measure: the call that `prepare` returns. `threads` binds BLAS and OpenMP."""

    name: str
    prepare: Callable[[Network], Call]
    score: Callable[[Network, Any], float]
    threads: int | None = None


@dataclass(frozen=True)
class Measurement:
    """What a job took. If it `timed_out`, `seconds` is the limit."""

    name: str
    seconds: float = math.nan
    peak_bytes: float = math.nan
    score: float = math.nan
    note: str = ""
    timed_out: bool = False
    crashed: bool = False

    @property
    def finished(self) -> bool:
        """Whether the job gave an answer."""
        return not (self.timed_out or self.crashed)


def measure(job: Job, network: Network, *, limit: float = 300, patience: float = 4) -> Measurement:
    """Repeat `job` for about `patience` seconds, and end it if one call exceeds `limit`."""
    return attempt(job.name, partial(_repeat, job, network, limit, patience), limit=limit)


def attempt(
    name: str, call: Callable[[], Measurement], *, limit: float = math.nan, fresh: bool = False
) -> Measurement:
    """Return the measurement that `call` makes in a child process, or why there is none."""
    try:
        return in_child(call, fresh=fresh)
    except TimeoutError:
        return Measurement(name, limit, timed_out=True)
    except ChildProcessError as error:
        return Measurement(name, note=str(error), crashed=True)


def in_child(call: Call, *, fresh: bool = False) -> Any:
    """Return ``call()`` from a fork of this process, or from a `fresh` interpreter."""
    context = multiprocessing.get_context("spawn" if fresh else "fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_answer, args=(call, sender))
    child.start()
    sender.close()
    try:
        answer = receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode == -signal.SIGALRM:
            raise TimeoutError from None
        raise ChildProcessError(f"The process ended with code {child.exitcode}.") from None
    finally:
        child.kill()
        child.join()
        receiver.close()
    if isinstance(answer, ChildProcessError):
        raise answer
    return answer


def peak_bytes(status: str | None = None) -> int:
    """Return the most resident memory so far, of this process or the one that had `status`."""
    status = status or Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def _reset_peak() -> int:
    """Bring the peak down to what is in use now, and return it."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Or a job could reuse freed pages unseen.
    Path("/proc/self/clear_refs").write_text("5")
    return peak_bytes()


def _answer(call: Call, sender: Connection) -> None:
    gc.freeze()  # The job must not pay for collecting among the parent's objects.
    try:
        sender.send(call())
    except Exception as error:
        sender.send(ChildProcessError(f"{type(error).__name__}: {error}"))


class _Deadline(event.Listener):
    """Ends the process after `limit` seconds. Compiling is noted, and restarts the clock."""

    def __init__(self, limit: float) -> None:
        self.limit, self.compiled = limit, False

    def __enter__(self) -> "_Deadline":
        event.register("numba:compile", self)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, self.limit)
        return self

    def __exit__(self, *_: Any) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        event.unregister("numba:compile", self)

    def on_start(self, _: event.Event) -> None:
        self.compiled = True
        signal.setitimer(signal.ITIMER_REAL, 0)

    def on_end(self, _: event.Event) -> None:
        signal.setitimer(signal.ITIMER_REAL, self.limit)


def _repeat(job: Job, network: Network, limit: float, patience: float) -> Measurement:
    call, times = job.prepare(network), []
    with threadpool_limits(job.threads), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        while not _enough(times, patience):
            found = None
            # The second call shows the memory without the loading of code. Later ones keep their
            # heap, as a user's would.
            before = _reset_peak() if len(times) < 2 else None
            with _Deadline(limit) as deadline:
                began = time.perf_counter()
                found = call()
                seconds = time.perf_counter() - began
            if before is not None:
                added = peak_bytes() - before
            if not deadline.compiled:
                times.append(seconds)
    note = f"{caught[0].category.__name__}: {caught[0].message}" if caught else ""
    return Measurement(job.name, min(times), added, job.score(network, found), note)


def _enough(times: list[float], patience: float) -> bool:
    spent = sum(times)
    if len(times) < 2:
        return spent > max(patience, LOADING_SECONDS)
    return spent > patience or (len(times) >= REPEATS and spent > LEAST_SECONDS)
