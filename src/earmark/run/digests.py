"""Hashes of everything that decides an outcome: one for a run's plan, and one for each job's files."""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.registry import is_built_in
from earmark.run.jobs import Job
from earmark.run.plan import Plan
from earmark.run.user_code import PACKAGE, stamp

_LARGEST_FILE = 2**30  # Hashing more would delay its refusal.


def users_declarations(plan: Plan, also: Sequence[Any]) -> list[Any]:
    return [entry for entry in (*plan.metrics, *also) if hasattr(entry, "function") and not is_built_in(entry.function)]


def plan_digest(plan: Plan, also: Sequence[Any]) -> str:
    described = [plan.signature, plan.settings, plan.unavailable, list(plan.statistics), np.__version__]
    described += [getattr(entry, "name", entry) for entry in (*plan.metrics, *also)]
    digest = hashlib.sha256(ascii([described, sorted(map(stamp, PACKAGE.rglob("*.py")))]).encode())
    if users := users_declarations(plan, also):
        import cloudpickle

        try:
            digest.update(cloudpickle.dumps(users))
        except Exception:  # What cannot be pickled cannot be recognised later.
            return uuid.uuid4().hex
    return digest.hexdigest()


def job_digest(plan: Plan, job: Job) -> str:
    """A hash of the job and its files."""
    paths = [source.value for source in (job.source, *(job.refs if plan.reads_reference else ()))]
    return with_files(ascii([job.id, [ref.name for ref in job.refs], job.unpaired, job.details, job.alone]), paths)


def with_files(text: str, paths: Iterable[str]) -> str:
    """A hash of a text and of files' content. It is empty if the text is, or if a file cannot be read or is huge."""
    digest = hashlib.sha256(text.encode())
    for path in map(Path, paths):
        try:
            if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
                return ""
            with path.open("rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
                digest.update(file.tell().to_bytes(8))
        except OSError:
            return ""
    return digest.hexdigest()[:32] if text else ""
