"""`earmark.Scorer`: items one at a time or in batches, for a training loop."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

from earmark.analysis.bands import model_of
from earmark.analysis.evaluation import read_reference
from earmark.api.plugins import load_plugins
from earmark.core.cache import bypassed
from earmark.core.calibration import Calibration
from earmark.core.errors import InputError, UsageError
from earmark.core.flaws import Cause
from earmark.core.kind import Kind
from earmark.core.metric import BUILT_IN, Metric
from earmark.core.option import HUMAN, Settings, names_in
from earmark.core.threads import one_blas_thread
from earmark.inputs.gathering import gather, offered
from earmark.inputs.jobs import Job, Source
from earmark.inputs.rows import faults_in, with_keywords
from earmark.inputs.sources import kind_of, plain
from earmark.inputs.statistics_file import is_statistics_file
from earmark.kinds import KINDS, load_kind, metrics
from earmark.output.scalars import FAILED, flat
from earmark.run.plan import Plan, make_plan, select
from earmark.run.reading import read_job
from earmark.run.runner import Runner
from earmark.run.score import Case, Outcome, check_for_flaws, embedded, score_case
from earmark.run.settling import check_names, settle


class Values(dict[str, float | None]):
    """An item's values by metric. `missing` gives the reason for each None, and `flaw` how it fails outright."""

    def __init__(self, values: Any = (), missing: Mapping[str, str] | None = None, flaw: Cause | None = None) -> None:
        super().__init__(values)
        self.missing, self.flaw = dict(missing or {}), flaw

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """For a logger: the values that exist, and a `failed_share` of 0 or 1."""
        return Batch([self]).scalars(prefix)


class Batch(list[Values]):
    """The values of several items."""

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """For a logger: each metric's mean over the items that have a value, and `failed_share`."""
        columns = defaultdict(list)
        for values in self:
            for name, value in flat({**values, FAILED: values.flaw is not None}, prefix).items():
                columns[name].append(value)
        return {name: fmean(column) for name, column in columns.items()}


class Scorer:
    """Scores paths and objects in this process, with settings and models that are loaded once.

    It keeps no item on disk, and can be pickled into a data loader's worker. Set metrics are left out.
    The arguments are as for `evaluate`. `ref` and `ref_stats` are only the human work that `naturalness` needs.
    """

    def __init__(
        self,
        only: str | Iterable[str] | None = None,
        *,
        ref: Any = None,
        ref_stats: Any = None,
        kind: str | None = None,
        plugin: Any = None,
        **options: Any,
    ) -> None:
        load_plugins(plugin)
        check_names(options)
        self._only = None if only is None else sorted(names_in(only))
        # Every kind that has these metrics and options, so that a mistake is found now and not in mid-training.
        self._kinds: dict[str, tuple[Kind, Settings]] = {}
        self._refusals: dict[str, UsageError] = {}
        self._own: list[Metric] = []
        self._candidates: list[str] = []
        for name in [kind] if kind else KINDS:
            try:
                chosen = select(name, metrics(name), self._only)[0]
                self._candidates.append(name)
                self._own += [metric for metric in chosen if metric.version != BUILT_IN]
                self._kinds[name] = load_kind(name), settle(KINDS[name], options)
            except UsageError as error:
                self._refusals[name] = error
        if not self._kinds:
            likeliest = [self._refusals[name] for name in self._candidates or self._refusals]
            raise max(likeliest, key=lambda error: "cannot be" in str(error) or "did you mean" in str(error))
        self._human = None if ref is None and ref_stats is None else self._fitted_on(ref, ref_stats, kind)
        self._plans: dict[tuple[str, frozenset[str]], Plan] = {}

    def _fitted_on(self, ref: Any, ref_stats: Any, kind: str | None) -> Calibration:
        plans = [make_plan(*settled, self._only, {HUMAN.name}) for settled in self._kinds.values()]
        if not (plan := next((plan for plan in plans if plan.lacks_human), None)):
            raise UsageError("no chosen metric is fitted on a reference; give an item's own reference with the item")
        if ref_stats is None and not is_statistics_file(ref):
            (found,) = gather([ref], kind=kind or plan.kind.name)
            source: Sequence[Job] | Path = found.jobs
        else:
            source = Path(ref_stats or ref).expanduser()
        with one_blas_thread():
            plan = replace(plan.for_reference_set(), metrics=())
            return model_of(plan.kind, read_reference(plan, source, Runner(jobs=1, progress=False)))

    def __call__(self, item: Any, ref: Any = None, *, text: str | None = None, **controls: Any) -> Values:
        """The values of one item. Raises `InputError` if it, its reference or a control cannot be read.

        text: its prompt.
        controls: what a manifest's row would say of it, such as `key="A minor"`, `chords=path` or `bars="3-8"`.
        """
        plan, job = self._job(item, ref, text, controls)
        with one_blas_thread(), bypassed():
            return _values(plan, _case(plan, job))

    def batch(
        self,
        items: Iterable[Any],
        refs: Iterable[Any] | None = None,
        *,
        texts: Iterable[str | None] | None = None,
        controls: Iterable[Mapping[str, Any] | None] | None = None,
    ) -> Batch:
        """The values of each item, in order. One that cannot be read gets None throughout, with the reason."""
        if isinstance(items, str | bytes | Mapping):
            raise UsageError("batch takes a list of items; call the scorer itself for one")
        items = list(items)
        columns = [[None] * len(items) if column is None else list(column) for column in (refs, texts, controls)]
        if any(len(column) != len(items) for column in columns):
            raise UsageError(f"there are {len(items)} items, so refs, texts and controls need {len(items)} entries")
        with one_blas_thread(), bypassed():
            runs = groupby(map(self._job, items, *columns), key=lambda planned: id(planned[0]))
            return Batch(values for _, run in runs for values in _score_together(list(run)))

    def _job(self, item: Any, ref: Any, text: str | None, controls: Mapping[str, Any] | None) -> tuple[Plan, Job]:
        source = Source("", "", plain(item))
        detected = None if len(self._candidates) == 1 else kind_of(source)
        name = detected.name if detected else self._candidates[0]
        if name not in self._kinds:
            raise UsageError(str(self._refusals[name]))
        kind, settings = self._kinds[name]
        partners = {} if ref is None else {"ref": (Source("", "", plain(ref)),)}
        job = Job("", source, partners=partners, details={"text": text} if text else {}, alone=True)
        job = with_keywords(job, controls, kind) if controls else job
        if (key := (name, frozenset(offered(kind, [job], settings)))) not in self._plans:
            built_in = [metric for metric in metrics(name) if metric.version == BUILT_IN] if name in KINDS else []
            given = key[1] | ({HUMAN.name} if self._human and self._human.kind == name else set())
            plan = make_plan(kind, settings, self._only, given, built_in + [m for m in self._own if m.kind == name])
            if plan.lacks_human:
                plan = replace(plan, settings=plan.settings.changed(human=self._human))
            if not plan.names:
                raise UsageError("set metrics need a whole set: use earmark.evaluate")
            self._plans[key] = replace(plan, metrics=tuple(metric for metric in plan.metrics if metric.scope != "set"))
        return self._plans[key], job

    def __getstate__(self) -> bytes:
        """Users' metrics travel with it, and are not declared where it arrives. Models load again there."""
        import cloudpickle

        return cloudpickle.dumps(self.__dict__ | {"_plans": {}})

    def __setstate__(self, state: bytes) -> None:
        self.__dict__.update(pickle.loads(state))


def _case(plan: Plan, job: Job) -> Case:
    outcome = Outcome(problems=faults_in([job]))
    found = list(read_job(plan, job, outcome))
    if outcome.problems:
        raise InputError(outcome.problems[0].message)
    if len(found) != 1:
        raise InputError(f"it holds {len(found)} {plan.kind.noun}s to score; choose one with {plan.kind.group}=")
    return found[0]


def _values(plan: Plan, case: Case) -> Values:
    scored = score_case(plan, case)
    check_for_flaws(plan, case, scored)
    for name in plan.left_out(scored.inapplicable) if scored.inapplicable else ():
        del scored.values[name], scored.missing[name]
    return Values(scored.values, scored.missing, scored.flaw.cause if scored.flaw else None)


def _score_together(planned: Sequence[tuple[Plan, Job]]) -> list[Values]:
    """Jobs of one plan, so that its networks get them in batches."""
    plan, found = planned[0][0], {}

    def readable() -> Iterable[Case]:
        for place, (_, job) in enumerate(planned):
            try:
                yield _case(plan, job._replace(id=str(place)))
            except InputError as error:
                found[place] = Values(dict.fromkeys(plan.names), dict.fromkeys(plan.names, str(error)), "unreadable")

    for case in embedded(plan, readable()):
        found[int(case.job.id)] = _values(plan, case)
    return [found[place] for place in range(len(planned))]
