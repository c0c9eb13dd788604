"""The keywords that every run takes."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import fields
from typing import Any

from earmark.api.plugins import load_plugins
from earmark.core.threads import one_blas_thread
from earmark.run.runner import Runner
from earmark.run.settling import check_names


@contextmanager
def resolved(options: Mapping[str, Any]) -> Iterator[tuple[Mapping[str, Any], Runner]]:
    """Load any `plugin`, and split the other keywords into the kind's options and the fields of `Runner`.

    The runner's workers end with the block.
    """
    given, running = dict(options), [entry.name for entry in fields(Runner) if entry.init]
    load_plugins(given.pop("plugin", None))
    check_names(given, [*running, "plugin"])
    runner = Runner(**{name: given.pop(name) for name in running if name in given})
    with closing(runner), one_blas_thread():
        yield given, runner
