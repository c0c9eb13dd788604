"""A sweep in a few plain lines, and as tables."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from earmark.analysis.documents import OnsetJson, SweepJson
from earmark.analysis.selection import ALIKE
from earmark.inputs.checkpoints import Step
from earmark.output.paper import Grid, estimate_cell
from earmark.output.wording import counted, legend, marks, some


def describe_sweep(sweep: SweepJson) -> list[str]:
    return [*_best(sweep), *_onsets(sweep), *_withheld(sweep), *_alarms(sweep)]


def ranges(steps: Sequence[Step], sweep: SweepJson, most: int = 3) -> str:
    """Some of a sweep's steps, with neighbours joined: "100, 400 to 900"."""
    runs = [list(run) for is_in, run in groupby(sweep["steps"], steps.__contains__) if is_in]
    if len(runs) > most:
        return f"{len(steps)} from {runs[0][0]} to {runs[-1][-1]}"
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def _called(system: str) -> str:
    return f"step {system}" if system.replace(".", "").isdigit() else system


def _best(sweep: SweepJson) -> Iterator[str]:
    best, won = sweep["best"], defaultdict(list)
    for name, found in best.items():
        if found["system"] is not None:
            won[found["system"]].append(name)
    winners = sorted(won, key=lambda system: -len(won[system]))
    if winners:
        others = [f"{_called(system)} on {some(won[system], 2)}" for system in winners[1:]]
        yield f"The best is {_called(winners[0])}, on {some(won[winners[0]], 6)}."
        if others:
            level = [{found["step"], *found["tied"]} for found in best.values() if found["system"] is not None]
            everywhere = [step for step in sweep["steps"] if all(step in steps for steps in level)]
            ending = f"Level with the best on all: {ranges(everywhere, sweep)}." if everywhere else ""
            yield f"Others lead elsewhere: {some(others, 3)}. {ending}".strip()
    elif alike := [name for name, found in best.items() if found["reason"] == ALIKE]:
        aside = "Apart from those passed over, no" if any(best[name]["passed_over"] for name in alike) else "No"
        yield f"{aside} step is better than the others beyond chance, on {some(alike, 6)}."
    elif not best:
        yield "No metric is judged; name some with --only."
    if best and all(found["trend"] == "none" for found in best.values()):
        yield "There is no trend."


def _onsets(sweep: SweepJson) -> Iterator[str]:
    def sentence(what: str, onset: OnsetJson) -> str:
        lasts = onset["steps"] == sweep["steps"][sweep["steps"].index(onset["step"]) :]
        extent = "It lasts to the end." if lasts else f"It shows at {ranges(onset['steps'], sweep)}."
        return f"{what} begins at {_called(onset['system'])}: {onset['cause']}. {extent}"

    for what, onset in (("Collapse", sweep["collapse"]), ("Copying", sweep["copying"])):
        if onset:
            yield sentence(what, onset)
    if not sweep["collapse"]:
        is_measured = any(value is not None for value in sweep["variety"])
        yield "No collapse is found." if is_measured else "No rise in failures is found. Variety could not be measured."
    if not sweep["copying"] and (check := next(iter(sweep["systems"].values()))["copying"]):
        yield f"Copying was not checked: {check['reason']}." if "reason" in check else "No rise in copying is found."


def _withheld(sweep: SweepJson) -> Iterator[str]:
    unranked, passed = defaultdict(list), defaultdict(list)
    for name, found in sweep["best"].items():
        if found["reason"] not in ("", ALIKE):
            unranked[found["reason"]].append(name)
        if found["passed_over"]:
            passed[next(iter(found["passed_over"].items()))].append(name)
    for (system, reason), names in passed.items():
        yield f"Passed over: {_called(system)} leads on {some(names, 3)}, but {reason}."
    for reason, names in unranked.items():
        yield f"No best is named on {some(names)}: {reason}."


def _alarms(sweep: SweepJson) -> Iterator[str]:
    """What is plainly wrong with the steps that no onset accounts for."""
    named = [step for onset in (sweep["collapse"], sweep["copying"]) if onset for step in onset["steps"]]
    steps = dict(zip(sweep["steps"], sweep["systems"].items(), strict=True))
    if found := [step for step, (_, report) in steps.items() if report["findings"] and step not in named]:
        wins = Counter(best["step"] for best in sweep["best"].values())
        system, report = steps[max(reversed(found), key=wins.__getitem__)]
        others = f" {counted(len(found), 'step')} have findings: {ranges(found, sweep)}." if len(found) > 1 else ""
        yield f"In {_called(system)}: {report['findings'][0]}{others}"


def curve_rows(sweep: SweepJson) -> list[Mapping[str, object]]:
    """A row for each step and metric."""
    rows: list[Mapping[str, object]] = []
    for at, (system, step) in enumerate(zip(sweep["systems"], sweep["steps"], strict=True)):
        for name, curve in sweep["curves"].items():
            low, high = curve[at]["ci"] or (None, None)
            values = {"mean": curve[at]["mean"], "low": low, "high": high, "n": curve[at]["n"]}
            rows.append({"system": system, "step": step, "metric": name, **values})
    return rows


def grid(sweep: SweepJson) -> Grid:
    """A row for each step, and a column for each judged metric."""
    best, metrics, rows = sweep["best"], sweep["metrics"], {}
    for at, ((system, report), step) in enumerate(zip(sweep["systems"].items(), sweep["steps"], strict=True)):
        rows[system] = [str(step), f"{report['size']:,}"]
        for name, found in best.items():
            is_level = found["step"] is not None and step in found["tied"]
            mark = " ▲" if step == found["step"] else " ◆" if is_level else ""
            rows[system].append(estimate_cell(sweep["curves"][name][at], report["size"], "") + mark)
    notes = [
        f"Means with 95% intervals over songs. {legend(metrics[name] for name in best)}.",
        "▲ the best step; ◆ cannot be told from it, at p of 0.05, adjusted across steps and metrics.",
        sweep["signature"],
    ]
    return Grid(["step", "n", *(name + marks(metrics[name]) for name in best)], rows, notes, list(sweep["findings"]))
