"""The one runner: a function mapped over jobs, wherever suits, with each outcome kept as it comes."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from earmark.core.errors import UsageError, explain
from earmark.core.metric import Step
from earmark.core.notices import notice
from earmark.core.progress import progress_bar
from earmark.inputs.jobs import Job
from earmark.run import executors
from earmark.run.dispatch import Packed, Work, dispatch
from earmark.run.plan import Plan
from earmark.run.recent import Recent
from earmark.run.score import Case, Outcome
from earmark.run.task import Task

_SECONDS_WORTH_WORKERS = 1.0
_SECONDS_A_CHUNK = 0.2
_BATCHES_A_CHUNK = 4
_CHUNKS_ON_A_CLUSTER = 1024


@dataclass(frozen=True)
class Runner:
    """
    jobs: worker processes. By default a short run stays in this process and a long run uses every core.
    scheduler: a Dask client, or a scheduler's address, to run on instead.
    fresh: compute everything again, rather than resume from earlier runs.
    progress: show a bar, where a person is watching.
    will_save: whether the result will be saved, if that is known. Its items are then drawn as they are scored.
    """

    jobs: int | None = None
    scheduler: Any = None
    fresh: bool = False
    progress: bool = True
    will_save: bool | None = None
    processes: executors.Processes = field(default_factory=executors.Processes, init=False, repr=False)
    recent: Recent = field(default_factory=Recent, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs must be at least 1, not {self.jobs}")

    def close(self) -> None:
        self.processes.close()
        self.recent.close()

    def keeps_scenes(self, out: object, only: object) -> bool:
        """Beside a default run the drawings cost little, and they spare a later `save` from reading every file."""
        return out is not None or (only is None if self.will_save is None else self.will_save)

    def run(
        self,
        work: Callable[[Iterable[Case]], None],
        plan: Plan,
        jobs: Sequence[Job],
        label: str,
        *,
        scorings: int = 1,
        also: Sequence[Step] = (),
        recipe: object = (),
    ) -> Iterator[tuple[Job, Outcome]]:
        """Each job with its outcome, in the order of finishing.

        scorings: about how often `work` scores each item.
        also, recipe: the declarations and the values, beside the plan's, that decide what `work` gives.
        """
        steps = [*plan.metrics, *plan.steps, *also]
        sources = (source for job in jobs for files in ((job.source,), *job.partners.values()) for source in files)
        # earmark cannot see what a user's function reads, so only its author can vouch for it, with a version.
        resumes = len(jobs) > 1 and all(step.version is not None for step in steps) and all(s.path for s in sources)
        with ExitStack() as stack:
            if resumes:
                from earmark.run.journal import Journal

                described = [plan.signature, plan.unavailable, recipe, plan.settings]
                described.append([(step.name, step.version) for step in steps])
                firsts = {job.system: job for job in reversed(jobs)}
                journals = {at: stack.enter_context(Journal(described, job, self.fresh)) for at, job in firsts.items()}
                jobs = [journals[job.system].with_digest(job) for job in jobs]
            advance = stack.enter_context(progress_bar(label, len(jobs), show=self.progress and len(jobs) > 1))
            task = Task(plan, work, resumes, self.recent)
            for job, outcome in stack.enter_context(closing(self._dispatch(task, jobs, scorings))):
                advance(1)
                yield job, journals[job.system].record(job, outcome) if resumes else outcome
        if resumes and (reused := sum(journal.reused for journal in journals.values())):
            notice(f"reused the results of {reused:,} unchanged files", logging.INFO)

    def _dispatch(self, task: Task, jobs: Sequence[Job], scorings: int) -> Generator[tuple[Job, Outcome], None, None]:
        work: Work = task
        seconds, embedders = task.plan.seconds * scorings, task.plan.embedders
        worthwhile = len(jobs) > 1 and (seconds * len(jobs) > _SECONDS_WORTH_WORKERS or self.processes.count)
        workers = self.jobs or (executors.usable_cores() if worthwhile else 1)
        start: executors.Start = executors.InProcess
        size, window = 1, 1
        if self.scheduler is None and workers > 1 and any(embedder.on_gpu for embedder in embedders):
            # Threads decode in parallel and share one copy of each model.
            start, window = partial(executors.threads, workers), 2 * workers
        elif (self.scheduler is not None or workers > 1) and (packed := self._pack(task)):
            work, size = packed, max(1, min(int(_SECONDS_A_CHUNK / seconds), len(jobs) // (4 * workers)))
            start, window = partial(self.processes.lend, min(workers, len(jobs))), 2 * workers
            if self.scheduler is not None:
                start, window = partial(executors.cluster, self.scheduler), _CHUNKS_ON_A_CLUSTER
        if (batch := max((embedder.size for embedder in embedders), default=1)) > 1:
            # Only a chunk's last batch can be short, and the batches do not depend on the number of workers.
            size = max(_BATCHES_A_CHUNK * batch // scorings, 1)
        elif size > 1 or workers > 1:  # The systems' jobs for one reference stay in one chunk.
            size += -size % len({job.system for job in jobs} or {0})
        return dispatch(work, deque(jobs[at : at + size] for at in range(0, len(jobs), size)), start, window)

    def _pack(self, work: Work) -> Packed | None:
        """None if a user's function cannot travel, and workers were not asked for."""
        import cloudpickle

        try:
            return Packed(cloudpickle.dumps(work))
        except Exception as error:  # Users' functions may hold anything.
            if self.jobs is None and self.scheduler is None:
                return None
            raise UsageError(
                f"a metric or corruption cannot be sent to workers ({explain(error)}); use --jobs 1"
            ) from error
