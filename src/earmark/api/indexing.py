"""`earmark.save_index`."""

import os
from typing import Any, TypedDict

from earmark.analysis.copying import TrainingSet
from earmark.api.options import resolved
from earmark.core.errors import UsageError
from earmark.core.saving import check_file
from earmark.core.scores import ProblemJson, listed
from earmark.inputs import index_file
from earmark.inputs.gathering import gather
from earmark.run.settling import settle


class SavedIndex(TypedDict):
    items: int
    rule: str
    problems: list[ProblemJson]


def save_index(
    train: Any, out: str | os.PathLike[str], *, kind: str | None = None, song_pattern: str | None = None, **options: Any
) -> SavedIndex:
    """Save the copy check's index of a training set, to give to `evaluate` as `train`.

    song_pattern: as for `evaluate`. The threshold comes from what different songs share.
    """
    file = check_file(out, index_file.WHAT)
    with resolved(options) as (given, runner):
        (corpus,) = gather([train], kind=kind, song_pattern=song_pattern)
        for name in (corpus.kind.group, *(option.name for option in corpus.kind.parts)):
            if given.get(name) is not None:
                raise UsageError(f"an index holds the whole of each item, so {name} has no effect")
        training = TrainingSet.of(corpus, settle(corpus.kind, given), runner)
    index_file.save(file, corpus.kind, training.indexed)
    index = training.indexed.search
    return {"items": len(index.ids), "rule": index.rule, "problems": listed(training.problems)}
