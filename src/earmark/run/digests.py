"""Hashes of everything that decides an outcome: one for a run's plan, and one for each job's files."""

import hashlib
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.registry import is_built_in
from earmark.run.jobs import Job
from earmark.run.plan import Plan
from earmark.run.score import read_job

_PACKAGE = Path(__file__).parent.parent
_LARGEST_FILE = 2**30  # Hashing more would delay its refusal.


def plan_digest(plan: Plan, also: Sequence[Any]) -> str:
    declarations = [*plan.metrics, *(entry for entry in also if hasattr(entry, "function"))]
    described = [plan.signature, plan.settings, plan.unavailable, list(plan.statistics), np.__version__]
    described += [getattr(entry, "name", entry) for entry in (*plan.metrics, *also)]
    digest = hashlib.sha256(ascii([described, _stamps(_PACKAGE.rglob("*.py"))]).encode())
    if users := [entry for entry in declarations if not is_built_in(entry.function)]:
        import cloudpickle

        try:
            digest.update(cloudpickle.dumps(users))
        except Exception:  # What cannot be pickled cannot be recognised later.
            return uuid.uuid4().hex
        digest.update(ascii(_stamps(_users_modules(users))).encode())
    return digest.hexdigest()


def job_digest(plan: Plan, job: Job) -> str:
    """Empty if a file cannot be read, or is huge."""
    paths = [source.value for source in (job.source, *(job.refs if plan.reads_reference else ()))]
    if plan.kind.companion:
        paths += sorted({other for _, item, _ in read_job(plan, job, []) if (other := plan.kind.companion(item))})
    digest = hashlib.sha256(
        ascii([job.id, [ref.name for ref in job.refs], job.unpaired, job.details, job.alone]).encode()
    )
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
    return digest.hexdigest()[:32]


def _users_modules(declarations: Sequence[Any]) -> Iterator[Path]:
    """The source of users' functions, and of all else that is loaded from outside the installed libraries."""
    installed = (str(_PACKAGE), *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
    homes = {entry.function.__module__ for entry in declarations}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and (name in homes or not file.startswith(installed)):
            yield Path(file)


def _stamps(files: Iterator[Path]) -> list[tuple[str, int, int]]:
    stamps = []
    for file in sorted(set(files)):
        with suppress(OSError):
            status = file.stat()
            stamps.append((str(file), status.st_size, status.st_mtime_ns))
    return stamps
