"""The results as they are stored. The docs of each command say what the keys mean.

Here a group is called `group`. In a published document it has its kind's word, which `api.document` puts in.
"""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from earmark.core.copying import Copy
from earmark.core.evidence import AuditedCorpus, Level
from earmark.core.flaws import Cause
from earmark.core.metric import Description
from earmark.core.scores import ProblemJson
from earmark.inputs.checkpoints import Step

SCHEMA = 1

Verdict: TypeAlias = Literal[
    "better", "worse", "nearer", "further", "higher", "lower", "negligible", "unclear", "too few", "not comparable"
]
Support: TypeAlias = Literal["supported", "contradicted", "inconclusive"]
Effect: TypeAlias = Literal["detects", "rewards", "blind", "unclear", "slight", "rises", "falls"]


class Placing(TypedDict):
    distance: float
    score: float


class ViolationJson(TypedDict):
    rule: str
    time: float
    detail: str


class ItemJson(TypedDict):
    id: str
    song: NotRequired[str]
    prompt: NotRequired[str]
    sample: NotRequired[str]
    group: NotRequired[str]
    cohort: NotRequired[str]
    notes: NotRequired[list[str]]
    flaw: NotRequired[Cause]
    violations: NotRequired[list[ViolationJson]]
    values: dict[str, float | None]
    missing: dict[str, str]
    bands: NotRequired[dict[str, Placing]]
    copy: NotRequired[Copy]
    frechet: NotRequired[dict[str, float]]


class HumanShares(TypedDict):
    below: float
    inside: float
    above: float
    range: NotRequired[list[float]]
    median: NotRequired[float]


class Estimate(TypedDict):
    """A mean. The reference's has its `range` and `median`, and one that is best at zero its `size` and `sides`."""

    mean: float | None
    ci: list[float] | None
    n: int
    missing: NotRequired[dict[str, int]]
    range: NotRequired[list[float]]
    median: NotRequired[float]
    human: NotRequired[HumanShares]
    reference: NotRequired["Estimate"]
    chance: NotRequired[float]
    at_chance: NotRequired[bool]
    size: NotRequired["Estimate"]
    sides: NotRequired[dict[str, float]]


Summary: TypeAlias = dict[str, Estimate]


class CopyCheck(TypedDict, total=False):
    """A report of 0.1.0 may have only the `reason` that nothing was checked."""

    reason: str
    threshold: float
    rule: str
    train_items: int
    checked: int
    flagged: int
    too_sparse: int
    left_out: dict[str, int]


class FailureJson(TypedDict):
    id: str
    cause: Cause
    detail: str


class LengthJson(TypedDict):
    typical: float | None
    reference: float | None
    unit: str


class Names(TypedDict):
    """The last name of each folder or file that was given, and the calibration's corpus. Empty for objects."""

    generated: str
    reference: str
    calibration: str


class Stored(TypedDict):
    schema: int
    signature: str
    kind: str
    metrics: dict[str, Description]
    names: NotRequired[Names]


class ReportJson(Stored):
    findings: NotRequired[list[str]]
    failures: NotRequired[list[FailureJson]]
    unreadable_references: NotRequired[int]
    length: NotRequired[LengthJson]
    items: list[ItemJson]
    summary: Summary
    problems: list[ProblemJson]
    sets: dict[str, float | None]
    sets_missing: dict[str, str]
    set_sizes: dict[str, dict[str, int | None]]
    sets_left_out: dict[str, dict[str, int]]
    set_details: dict[str, dict[str, float]]
    copying: CopyCheck | None
    by_group: dict[str, Summary]
    advice: NotRequired[str]
    selected: NotRequired[bool]


def against_chance(report: ReportJson) -> dict[str, bool]:
    """Whether the system is at chance on each metric that can tell. Primary metrics speak for the others."""
    judged = {name: entry["at_chance"] for name, entry in report["summary"].items() if "at_chance" in entry}
    return {name: reached for name, reached in judged.items() if report["metrics"][name].get("primary")} or judged


def is_at_chance(report: ReportJson) -> bool:
    return set(against_chance(report).values()) == {True}


def failed_share(report: ReportJson) -> float:
    """Of all the items that were asked for."""
    failed = {failure["id"] for failure in report.get("failures", [])}
    return len(failed) / max(len(failed | {item["id"] for item in report["items"]}), 1)


class TestJson(TypedDict):
    metric: str
    baseline: str
    system: str
    difference: float
    ci: list[float] | None
    p: float | None
    p_adjusted: float | None
    paired: bool
    songs: int
    verdict: Verdict
    reason: NotRequired[str]


class ComparisonJson(Stored):
    baseline: str
    changes: list[str]
    tests: list[TestJson]
    tested_sets: NotRequired[dict[str, Summary]]
    failures: dict[str, int]
    reference: Summary
    systems: dict[str, ReportJson]


Trend: TypeAlias = Literal["rises", "falls", "rises, then falls", "falls, then rises", "none", "too few"]


class StepJson(TypedDict):
    """A step's report without its items. `size` counts them, and `copied` has the ids of those that are flagged."""

    size: int
    findings: list[str]
    failures: list[FailureJson]
    failed_share: float
    copied: list[str]
    at_chance: bool
    length: LengthJson
    summary: Summary
    sets: dict[str, float | None]
    sets_missing: dict[str, str]
    copying: CopyCheck | None
    by_group: dict[str, Summary]
    problems: list[ProblemJson]


class BestJson(TypedDict):
    """If no step is named, `reason` says why. `passed_over` has the systems that lead but may not be named."""

    step: Step | None
    system: str | None
    value: float | None
    tied: list[Step]
    trend: Trend
    passed_over: dict[str, str]
    reason: str


class OnsetJson(TypedDict):
    step: Step
    system: str
    cause: str
    steps: list[Step]


class SweepJson(Stored):
    findings: list[str]
    steps: list[Step]
    best: dict[str, BestJson]
    collapse: OnsetJson | None
    copying: OnsetJson | None
    curves: dict[str, list[Estimate]]
    variety: list[float | None]
    reference: Summary
    systems: dict[str, StepJson]


class Cell(TypedDict):
    """One metric under one fault."""

    corruption: str
    metric: str
    declared: bool
    songs: int
    dose_rho: float | None
    dose_ci: list[float] | None
    contrast: float | None
    contrast_ci: list[float] | None
    curve: list[float | None]
    effect: Effect
    verdict: Support | None
    reason: str


class ControlJson(TypedDict):
    control: str
    metric: str
    max_difference: float | None
    passed: bool


class CropJson(TypedDict):
    """How a metric answers to length alone."""

    metric: str
    shift: float
    moves: bool


class FaultJson(TypedDict):
    doses: list[float]
    control: str
    definition: str


class Exclusion(TypedDict):
    name: str
    reason: str
    variants: int


class AuditJson(Stored):
    corpus: AuditedCorpus
    level: float
    tests: list[Cell]
    controls: list[ControlJson]
    cropped: NotRequired[list[CropJson]]
    matrix: list[Cell]
    corruptions: dict[str, FaultJson]
    not_audited: dict[str, str]
    excluded: list[Exclusion]
    problems: list[ProblemJson]


class CeilingJson(TypedDict):
    rho: float | None
    reason: NotRequired[str]


class QuestionJson(TypedDict):
    answers: int
    items: int
    systems: int
    ceiling: dict[Level, CeilingJson]


class CorrelationJson(TypedDict):
    """`n` counts what is ranked, and `items` the items whose values are behind that. `flawed` of them fail outright."""

    metric: str
    question: str
    level: Level
    rho: float | None
    ci: list[float] | None
    raw: float | None
    n: int
    items: int
    flawed: int | None
    without_flawed: NotRequired[float | None]
    reason: NotRequired[str]


class ChoicesJson(TypedDict):
    metric: str
    question: str
    share: float | None
    ci: list[float] | None
    n: int
    reason: NotRequired[str]


class RatedJson(TypedDict):
    ratings: dict[str, float | None]
    values: dict[str, float | None]


class HeardJson(RatedJson):
    id: str
    system: str
    song: str
    flaw: NotRequired[Cause]


class AgreementJson(Stored):
    study: str
    leading: dict[Level, str]
    questions: dict[str, QuestionJson]
    correlations: list[CorrelationJson]
    choices: list[ChoicesJson]
    items: list[HeardJson]
    system_scores: dict[str, RatedJson]
    notes: list[str]
    problems: list[ProblemJson]
