"""The one runner: a function mapped over jobs, in chunks, through an executor."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from earmark.core.errors import UsageError
from earmark.core.progress import progress_bar
from earmark.core.threads import one_blas_thread
from earmark.run import executors
from earmark.run.jobs import Job
from earmark.run.score import Outcome
from earmark.run.sources import Problem

Work: TypeAlias = Callable[[Job], Outcome]

_SECONDS_WORTH_WORKERS = 1.0
_SECONDS_A_CHUNK = 0.2


@dataclass(frozen=True)
class Runner:
    """`jobs` is the number of processes. By default a short run stays in this one and a long run uses every core."""

    jobs: int | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {self.jobs}")

    def run(
        self, work: Work, jobs: Sequence[Job], seconds: float, label: str, threads: bool = False
    ) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome, in the order of finishing. `seconds` is a rough time for one job.

        With `threads`, the work stays in this process, so that all of it shares one copy of a model.
        """
        worthwhile = len(jobs) > 1 and seconds * len(jobs) > _SECONDS_WORTH_WORKERS
        workers = self.jobs or (executors.usable_cores() if worthwhile else 1)
        pool = ThreadPoolExecutor if threads else executors.worker_processes
        start = executors.InProcess if workers == 1 else partial(pool, min(workers, len(jobs)))
        size = max(1, min(int(_SECONDS_A_CHUNK / seconds), len(jobs) // (4 * workers)))
        chunks = deque(jobs[at : at + size] for at in range(0, len(jobs), size))
        with (
            one_blas_thread(),
            progress_bar(label, len(jobs), show=self.progress and len(jobs) > 1) as advance,
        ):
            for finished in _survive_deaths(work, chunks, start, 1 if workers == 1 else 2 * workers):
                advance(1)
                yield finished


def _work_on(work: Work, chunk: Sequence[Job]) -> list[Outcome]:
    with one_blas_thread():
        return [work(job) for job in chunk]


def _survive_deaths(
    work: Work, chunks: deque[Sequence[Job]], start: Callable[[], Executor], window: int
) -> Iterator[tuple[Job, Outcome]]:
    """When a worker dies, the jobs in flight run again one at a time, which singles out the cause."""
    while chunks:
        lost: list[Job] = []
        yield from _until_a_death(work, chunks, start, window, lost)
        suspects: deque[Sequence[Job]] = deque([job] for job in lost)
        while suspects:
            culprits: list[Job] = []
            yield from _until_a_death(work, suspects, start, 1, culprits)
            for job in culprits:
                message = "the worker process died on this file, from a crash or lack of memory"
                yield job, Outcome(problems=[Problem(job.source.name, message)])


def _until_a_death(
    work: Work, chunks: deque[Sequence[Job]], start: Callable[[], Executor], window: int, lost: list[Job]
) -> Iterator[tuple[Job, Outcome]]:
    executor = start()
    running: dict[Future[list[Outcome]], Sequence[Job]] = {}
    try:
        while chunks or running:
            while chunks and len(running) < window:
                future = executor.submit(_work_on, work, chunks[0])
                running[future] = chunks.popleft()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcomes = future.result()
                yield from zip(running.pop(future), outcomes, strict=True)
    except BrokenExecutor:
        lost += [job for chunk in running.values() for job in chunk]
    finally:
        executors.stop(executor)
