"""`earmark.Scorer`: items one at a time or in batches, for a training loop."""

import pickle
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from earmark.core import registry
from earmark.core.cache import bypassed
from earmark.core.errors import InputError, UsageError
from earmark.core.settings import Settings, names_in
from earmark.core.threads import one_blas_thread
from earmark.kinds import SUFFIXES, load_kind
from earmark.run.jobs import Job
from earmark.run.plan import Plan, make_plan, select
from earmark.run.plugins import load_plugins
from earmark.run.score import Outcome, read_job, score_item
from earmark.run.sources import Source, kind_of, single_source


class Values(dict[str, float | None]):
    """An item's values by metric. `missing` gives the reason for each that is None."""

    missing: dict[str, str]


class Scorer:
    """Scores paths and objects in this process, with settings and models that are loaded once.

    It keeps nothing on disk, and can be pickled into a data loader's worker. Set metrics are left out.
    The arguments are as for `evaluate`.
    """

    def __init__(
        self, only: str | Iterable[str] | None = None, *, kind: str | None = None, plugin: Any = None, **settings: Any
    ) -> None:
        load_plugins(plugin)
        self._only = None if only is None else sorted(names_in(only))
        self._settings = Settings.of(**settings)
        self._kind = kind and load_kind(kind).name
        self._plans: dict[tuple[str, bool, bool], Plan] = {}
        self._check_names()

    def __call__(self, item: Any, ref: Any = None, *, text: str | None = None) -> Values:
        """The values of one item. `text` is a clip's prompt. Raises `InputError` if either side cannot be read."""
        with one_blas_thread(), bypassed():
            plan, job = self._job(item, ref, text)
            return _score(plan, job)

    def batch(
        self, items: Iterable[Any], refs: Iterable[Any] | None = None, *, texts: Iterable[str | None] | None = None
    ) -> list[Values]:
        """The values of each item, in order. One that cannot be read gets None throughout, with the reason."""
        if isinstance(items, str | bytes | Mapping):
            raise UsageError("batch takes a list of items; call the scorer itself for one")
        items = list(items)
        columns = [[None] * len(items) if column is None else list(column) for column in (refs, texts)]
        if any(len(column) != len(items) for column in columns):
            raise UsageError(f"there are {len(items)} items, so refs and texts need {len(items)} entries")
        results = []
        with one_blas_thread(), bypassed():
            for plan, job in map(self._job, items, *columns):
                try:
                    results.append(_score(plan, job))
                except InputError as error:
                    results.append(Values.fromkeys(name for name, _, _ in plan.steps))  # type: ignore[arg-type]
                    results[-1].missing = dict.fromkeys(results[-1], str(error))
        return results

    def _job(self, item: Any, ref: Any, text: str | None) -> tuple[Plan, Job]:
        source = single_source(item)
        has_text = bool(text or self._settings.caption or getattr(item, "text", None))
        key = (self._kind or kind_of(source) or "midi", ref is not None, has_text)
        if key not in self._plans:
            given = (("ref", "pairs") if ref is not None else ()) + (("text", "caption") if has_text else ())
            plan = make_plan(load_kind(key[0]), self._settings, self._only, given)
            if not plan.steps:
                raise UsageError("set metrics need a whole set: use earmark.evaluate")
            self._plans[key] = replace(plan, metrics=tuple(metric for metric in plan.metrics if metric.scope != "set"))
        refs: tuple[Source, ...] = () if ref is None else (single_source(ref),)
        return self._plans[key], Job("", source, refs, details={"text": text} if text else {}, alone=True)

    def _check_names(self) -> None:
        """Find a misspelt name now rather than in mid-training, and learn the kind if only one has the names."""
        if self._only is None:
            return
        fitting, errors = [], []
        for kind in [self._kind] if self._kind else SUFFIXES:
            try:
                select(load_kind(kind).name, self._only)
                fitting.append(kind)
            except UsageError as error:
                errors.append(error)
        if not fitting:
            raise max(errors, key=lambda error: "did you mean" in str(error))
        self._kind = fitting[0] if len(fitting) == 1 else None

    def __getstate__(self) -> dict[str, Any]:
        """Models load again where it arrives. Users' metrics travel with it."""
        import cloudpickle

        users = [m for kind in SUFFIXES for m in registry.registered(kind) if not registry.is_built_in(m.function)]
        wanted = [m for m in users if self._only is None or not {m.name, m.family}.isdisjoint(self._only)]
        return {**self.__dict__, "_plans": {}, "metrics": cloudpickle.dumps(wanted)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for metric in pickle.loads(state.pop("metrics")):
            registry.register(metric)
        self.__dict__.update(state)


def _score(plan: Plan, job: Job) -> Values:
    outcome = Outcome()
    found = list(read_job(plan, job, outcome))
    if outcome.problems:
        raise InputError(outcome.problems[0].message)
    if len(found) != 1:
        raise InputError(f"it holds {len(found)} charts to score; choose one with course=")
    scored, _ = score_item(plan, *found[0])
    values = Values(scored.values)
    values.missing = scored.missing
    return values
