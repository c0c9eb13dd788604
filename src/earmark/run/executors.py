"""Where chunks of work run: in this process or in worker processes. Each is a `concurrent.futures` executor."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class InProcess(Executor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(function(*args, **options))
        return future


def worker_processes(count: int) -> Executor:
    """loky starts workers without fork and without importing the caller's script, so no guard is needed."""
    from loky import ProcessPoolExecutor

    limits = dict.fromkeys(_THREAD_LIMITS, "1")
    limits["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e18"  # It would take the loading of a model for a leak.
    return ProcessPoolExecutor(count, initializer=_follow_parent, initargs=(os.getpid(),), env=limits)


def stop(executor: Executor) -> None:
    """End an executor now, without waiting for what it is running."""
    if hasattr(executor, "_processes"):
        executor.shutdown(kill_workers=True)  # type: ignore[call-arg]
    else:
        executor.shutdown(wait=False)


def usable_cores() -> int:
    """The cores that this process may use, within its container's limits."""
    from loky import cpu_count

    return cpu_count()


def _follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it was killed outright."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
