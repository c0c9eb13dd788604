"""What a sweep has worked out of a step, kept under a hash of all that decides it. A new step costs only itself."""

import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from earmark.analysis.evaluation import Evaluation
from earmark.core import cache
from earmark.core.scores import Scores
from earmark.inputs.folders import walk
from earmark.run.journal import SOURCE_FILES

Plain = TypeVar("Plain")


@dataclass(frozen=True)
class Memo:
    """`run` stands for the settings, the code and the reference. It is None if nothing may be kept."""

    run: str | None
    fresh: bool

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Memo":
        plan, reference = evaluation.plan, evaluation.reference
        versions = [(step.name, step.version) for step in (*plan.metrics, *plan.steps)]
        # earmark cannot see what a user's function reads, so only its author can vouch for it, with a version.
        if any(version is None for _, version in versions):
            return cls(None, True)
        described: list[object] = [
            plan.signature,
            plan.unavailable,
            plan.settings,
            versions,
            SOURCE_FILES,
            np.__version__,
        ]
        described += [[metric.describe() for metric in plan.metrics], [metric.bounds for metric in plan.metrics]]
        return cls(_hash([described, reference is not None and digest_of(reference)]), evaluation.runner.fresh)

    def recall(self, inputs: object, compute: Callable[[], Plain]) -> Plain:
        """What `compute` gives, as plain JSON. `inputs` is all else that it depends on, or None if unknown."""
        if self.run is None or inputs is None:
            return compute()
        key = ("sweep", self.run, _hash(inputs))
        if not self.fresh and (stored := cache.stored(key)) is not None:
            return json.loads(stored.tobytes())
        found = compute()
        cache.store(key, np.frombuffer(json.dumps(found).encode(), np.uint8))
        return found


def digest_of(scores: Scores) -> str:
    listed = [scores.keys, scores.names, scores.reasons, scores.notes, scores.flaws, scores.failures]
    digest = hashlib.sha256(ascii([listed, sorted(scores.problems), sorted(scores.whole)]).encode())
    digest.update(scores.values.tobytes() + scores.lengths.tobytes())
    for name, sample in scores.samples.items():
        shapes = [place[1:] for place in sample.places]
        digest.update(ascii([name, sample.ids, sample.songs, shapes, sorted(sample.left_out.items())]).encode())
        for array in (*sample, *(sample.moments or ())):
            digest.update(array.tobytes())
    return digest.hexdigest()


def stamp_of(train: Any) -> str | None:
    """A hash that changes with a file, or with any file of a folder. It is None for anything else."""
    if not isinstance(train, str | os.PathLike):
        return None
    try:
        root = Path(train).expanduser().resolve()
        paths = [source.value for source in walk(str(root), [])] if root.is_dir() else [str(root)]
        files = {path: Path(path).stat() for path in paths}
    except OSError:
        return None
    return _hash(sorted((path, file.st_size, file.st_mtime_ns, file.st_ctime_ns) for path, file in files.items()))


def _hash(described: object) -> str:
    return hashlib.sha256(ascii(described).encode()).hexdigest()
