"""Many independent fits, on whichever backend joblib is set to."""

from collections.abc import Callable, Iterable
from threading import Event
from typing import Any, TypeVar

from nmf_kernel.runtime.progress import STOP_SIGNALS

Result = TypeVar("Result")


def run_many(
    function: Callable[..., Any],
    tasks: Iterable[tuple[Any, ...]],
    collect: Callable[[Iterable[Any]], Result],
    n_jobs: int | None,
) -> Result:
    """Return `collect` of the results of ``function(*task)``, which it gets one by one, in order.

    The calls run on threads unless `joblib.parallel_config` names a backend. After an error or
    Ctrl-C, those that are under way on a thread end at their next step.
    """
    from joblib import Parallel, delayed

    call = _Stoppable(function)
    parallel = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)
    results = parallel(delayed(call)(*task) for task in tasks)
    try:
        return collect(results)
    except BaseException as error:
        call.stop.set()
        # Thrown into its generator, the error makes joblib drop the tasks that are waiting.
        results.throw(error)
        raise


class _Stoppable:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.stop = function, Event()

    def __call__(self, *arguments: Any) -> Any:
        token = STOP_SIGNALS.set((*STOP_SIGNALS.get(), self.stop))
        try:
            return self.function(*arguments)
        finally:
            STOP_SIGNALS.reset(token)

    def __reduce__(self) -> tuple[type, tuple[Callable[..., Any]]]:
        return _Stoppable, (self.function,)
