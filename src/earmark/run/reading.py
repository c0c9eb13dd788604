"""From a job to its items, each cut to its part and supplied with its inputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from earmark.core.errors import InputError, Undefined, explain
from earmark.core.item import Item
from earmark.core.kind import Kind, Parts, Surroundings
from earmark.core.metric import REF, Input
from earmark.core.option import Settings
from earmark.core.scores import Problem
from earmark.inputs.jobs import Job, Source
from earmark.run.plan import Plan
from earmark.run.recent import Recent
from earmark.run.score import Case, Outcome


def read_job(
    plan: Plan, job: Job, outcome: Outcome, wanted: Sequence[Input] | None = None, recent: Recent | None = None
) -> Iterator[Case]:
    """Each item of a job, with the plan's inputs or those `wanted`. Problems go into `outcome`."""
    kind, settings, wanted = plan.kind, plan.settings, plan.inputs if wanted is None else wanted
    files = _Files(plan, job, outcome, recent)
    items = kind.choose(kind.regroup(files.own(), job.details), job.source.path, job.alone, settings)
    partners = _Partners(kind, job, outcome, len(items), files)
    ref_path = next((source.path for source in job.partners.get("ref", ())), None)
    chosen = _chosen_part(plan, job)
    refusal = next((str(value) for value in chosen.values() if isinstance(value, Undefined)), "")
    for group, item in items.items():
        try:
            if isinstance(item, InputError):
                raise item
            paired = [entry for entry in wanted if entry.columns or job.sources_of(entry)]
            inputs: dict[str, Any] = {entry.name: partners.of(entry, group, item) for entry in paired}
            if chosen and not refusal:
                # The reference has a say in where the part lies, even if no metric asks for it.
                ref = partners.of(REF, group, item) if "ref" in job.partners else None
                item, inputs = _cut(plan, item, ref if isinstance(ref, Item) else None, inputs, chosen)
            around = Surroundings(inputs, job.source.name, job.source.path, ref_path, job.details, outcome.provenance)
            attached = kind.attach(item, around, settings)
            inputs |= {e.name: kind.supply(e.name, attached, around, settings) for e in wanted if e.name not in inputs}
        except (InputError, Undefined) as error:
            outcome.problems.append(Problem(job.source.name, str(error)))
        else:
            yield Case(attached, inputs, job, outcome, refusal)


def _chosen_part(plan: Plan, job: Job) -> Mapping[str, Any]:
    """A row's choice comes before an option's."""
    return plan.parts | {o.name: job.details[o.name] for o in plan.kind.parts if o.name in job.details}


def _cut(
    plan: Plan, item: Item, ref: Item | None, inputs: Mapping[str, Any], chosen: Mapping[str, Any]
) -> tuple[Item, dict[str, Any]]:
    part, cut = plan.kind.part(item, ref, chosen), dict(inputs)
    for entry in plan.kind.inputs:
        name, whole = entry.name, inputs.get(entry.name, item if entry.spared and entry in plan.inputs else None)
        if not isinstance(whole, Item):
            continue
        try:
            cut[name] = plan.kind.part(whole, None, {key: chosen[key] for key in chosen if key not in entry.spared})
            cut[name] = cut[name].within(part.window) if part.window else cut[name]
        except Undefined as reason:
            cut[name] = Undefined(f"in the reference: {reason}")
    return part, cut


class _Files:
    """The files of one job, each read once."""

    def __init__(self, plan: Plan, job: Job, outcome: Outcome, recent: Recent | None) -> None:
        self._plan, self._job, self._provenance, self._recent = plan, job, outcome.provenance, recent
        self._files = recent.next_job() if recent else {}

    def own(self) -> Parts:
        return self._content(self._job.source, self._plan.kind.read, self._plan.settings)

    def partner(self, source: Source, read: Callable[[Any], Item] | None) -> Parts:
        if read:
            return self._content(source, read)
        kind = self._plan.kind
        # Where a kind reads both alike, a file that is an item and a reference is read once for both.
        is_alike = type(kind).read_partner is Kind.read_partner
        return self._content(source, kind.read if is_alike else kind.read_partner, self._plan.settings)

    def _content(self, source: Source, read: Callable[..., Item | Parts], *settings: Settings) -> Parts:
        """A file is known by its hash too, where the run takes one, so that an edit is never missed."""
        path = source.path
        key = path or id(source.value), self._provenance.files.get(path or ""), read
        if key not in self._files:
            earlier = self._recent.get(key) if self._recent and path else None
            self._files[key] = earlier or _read(read, source.value, *settings)
            if self._recent and path:
                self._recent.offer(key, self._files[key], path, self._plan.kept_bytes)
        return self._files[key]


class _Partners:
    """Finds an item's partners among the files of its job."""

    def __init__(self, kind: Kind, job: Job, outcome: Outcome, items: int, files: _Files) -> None:
        self._kind, self._job, self._outcome, self._items, self._files = kind, job, outcome, items, files

    def of(self, entry: Input, group: str, item: Item) -> Item | Undefined:
        """Within a pair of files, items pair by group. Two files with one item each pair whatever their groups."""
        job, kind, problems = self._job, self._kind, self._outcome.problems
        if not (sources := job.sources_of(entry)):
            return Undefined(f"it has no {entry.name}" if entry.optional else job.unpaired)
        own = entry.read if entry.name in job.partners else None
        theirs = {key: (s, part) for s in reversed(sources) for key, part in self._files.partner(s, own).items()}
        if group not in theirs and len(theirs) > 1:
            other = kind.counterpart(item, {key: part for key, (_, part) in theirs.items()})
            group = group if other is None else other
        if group not in theirs and not (len(theirs) == 1 and (self._items == 1 or "" in theirs)):
            unknown = f"the {kind.group} is unknown; name it with --{kind.group}"
            reason = f"the reference has no {group} {kind.group}" if group else unknown
            problems.append(Problem(job.source.name, reason))
            return Undefined(reason)
        source, found = theirs.get(group) or next(iter(theirs.values()))
        if isinstance(found, InputError):
            where = f"the {entry.name}" if own else "the reference"
            problems.append(Problem(source.name or job.source.name, str(found)).within(where))
            return Undefined(problems[-1].message)
        return found


def _read(read: Callable[..., Item | Parts], *arguments: Any) -> Parts:
    try:
        found = read(*arguments)
        return found if isinstance(found, Mapping) else {found.group or "": found}
    except Exception as error:  # Whatever one file does to a reader, it costs only that file.
        return {"": InputError(explain(error))}
