"""What a worker is given: a plan, and work to do on the items of each chunk of jobs."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from earmark.core.threads import one_blas_thread
from earmark.inputs.jobs import Job
from earmark.run.plan import Plan
from earmark.run.reading import read_job
from earmark.run.recent import Recent
from earmark.run.score import Case, Outcome


@dataclass(frozen=True)
class Task:
    """`work` adds its results to each case's outcome. With `resumes`, files are hashed here, and so in parallel."""

    plan: Plan
    work: Callable[[Iterable[Case]], None]
    resumes: bool
    recent: Recent

    def __call__(self, jobs: Sequence[Job]) -> list[Outcome]:
        with one_blas_thread():
            outcomes = [self._begin(job) for job in jobs]
            changed = [(job, outcome) for job, outcome in zip(jobs, outcomes, strict=True) if not outcome.digest]
            self.work(
                case for job, outcome in changed for case in read_job(self.plan, job, outcome, recent=self.recent)
            )
        for job, outcome in changed:
            outcome.digest = _digest(job, outcome) if outcome.provenance.holds() else ""
        return outcomes

    def _begin(self, job: Job) -> Outcome:
        """An empty outcome. It has a digest already if the job is as an earlier run found it."""
        outcome = Outcome()
        provenance = outcome.provenance
        provenance.lasting = self.resumes
        for source in (job.source, *(source for files in job.partners.values() for source in files)):
            provenance.relies_on(source.value)
        if job.digest and self.plan.kind.needs_surroundings:  # Reading tells which other files the items use.
            list(read_job(self.plan, job, Outcome(provenance=provenance), recent=self.recent))
        if job.digest and provenance.lasting and job.digest == _digest(job, outcome):
            outcome.digest = job.digest
        return outcome


def _digest(job: Job, outcome: Outcome) -> str:
    return hashlib.sha256(
        ascii([job._replace(digest="", system=0, places={}), outcome.provenance.files]).encode()
    ).hexdigest()[:32]
