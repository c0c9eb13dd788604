"""`earmark.Scorer`: one item at a time, for a training loop."""

from collections.abc import Iterable
from typing import Any

from earmark.core.errors import InputError
from earmark.core.settings import Settings
from earmark.core.threads import one_blas_thread
from earmark.kinds import load_kind
from earmark.run.jobs import Job
from earmark.run.plan import Plan, make_plan
from earmark.run.score import score_job
from earmark.run.sources import choose_kind, list_sources


class Values(dict[str, float | None]):
    """An item's values by metric. `missing` gives the reason for each that is None."""

    missing: dict[str, str]


class Scorer:
    """Scores single items with settings and models that are loaded once. Arguments are as for `evaluate`."""

    def __init__(self, only: str | Iterable[str] | None = None, *, kind: str | None = None, **settings: Any) -> None:
        self._only = only if only is None or isinstance(only, str) else list(only)
        self._kind = kind
        self._settings = Settings.of(**settings)
        self._plans: dict[tuple[str, bool], Plan] = {}

    def __call__(self, item: Any, ref: Any = None) -> Values:
        """The values of one path or object. Raises `InputError` if it or its reference cannot be read."""
        listing = list_sources(item)
        key = (choose_kind(listing, self._kind), ref is not None)
        if key not in self._plans:
            given = () if ref is None else ("ref", "pairs")
            self._plans[key] = make_plan(load_kind(key[0]), self._settings, self._only, given)
        if not listing.is_single:
            raise InputError(f"{listing.label} is not a single item")
        refs = () if ref is None else tuple(list_sources(ref).sources)
        with one_blas_thread():
            outcome = score_job(self._plans[key], Job("", listing.sources[0], refs))
        if outcome.problems:
            raise InputError(": ".join(outcome.problems[0]))
        values = Values(outcome.results[0].values)
        values.missing = outcome.results[0].missing
        return values
