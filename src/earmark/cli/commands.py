"""What each command does. Imports are late, so that a command pays only for what it uses."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import earmark
from earmark.core.errors import InputError, Undefined, UsageError
from earmark.core.notices import notice
from earmark.core.option import unknown
from earmark.core.saving import check_file, check_folder, save_text
from earmark.core.text import printable
from earmark.kinds import BUILT_IN_KINDS, KINDS

if TYPE_CHECKING:
    from earmark.api.document import Document

Result = TypeVar("Result")


def evaluate(options: Namespace) -> int:
    report = _quietly(earmark.evaluate, options)
    _deliver(report, options)
    return 2 if not report.items else 1 if report.problems else 0


def compare(options: Namespace) -> int:
    result = _quietly(earmark.compare, options)
    _deliver(result, options)
    reports = result.systems.values()
    return 2 if not any(r["items"] for r in reports) else 1 if any(r["problems"] for r in reports) else 0


def sweep(options: Namespace) -> int:
    result = _quietly(earmark.sweep, options)
    _deliver(result, options)
    steps = result.systems.values()
    return 2 if not any(step["size"] for step in steps) else 1 if any(step["problems"] for step in steps) else 0


def calibrate(options: Namespace) -> int:
    from earmark.output import terminal

    calibration = earmark.calibrate(out=options.out, **_keywords(options))
    terminal.show(terminal.calibration(calibration, options.out))
    return 1 if calibration.problems else 0


def audit(options: Namespace) -> int:
    from earmark.analysis.audit import condense

    if options.evidence:
        check_file(options.evidence, "evidence file")
    result = _quietly(earmark.audit, options)
    _deliver(result, options)
    if options.evidence:
        save_text(options.evidence, "evidence file", json.dumps(condense(result.to_dict()), indent=1))
    return 1 if result.problems else 0


def agreement(options: Namespace) -> int:
    from earmark.analysis.agreement import condense
    from earmark.core.evidence import read_studies, save_study

    credit = vars(options).pop("credit")
    if options.evidence:
        read_studies(options.evidence)  # A file that cannot be added to is refused before the work.
    elif credit is not None:
        raise UsageError("--credit has no effect without --evidence")
    result = _quietly(earmark.agreement, options)
    _deliver(result, options)
    if all(item.get("flaw") == "unreadable" for item in result.items):
        return 2
    if options.evidence:
        save_study(options.evidence, result.study, condense(result.to_dict(), credit or ""))
    return 1 if result.problems else 0


def stats(options: Namespace) -> int:
    from earmark.output import terminal

    done = earmark.save_statistics(out=options.out, **_keywords(options))
    lines = [f"{name}: saved {count:,} items in {options.out}" for name, count in done["saved"].items()]
    lines += [f"{name}: {reason}" for name, reason in done["missing"].items()]
    for line in (*map(terminal.plain, lines), *terminal.problems(done["problems"])):
        terminal.show(line)
    return 1 if done["problems"] else 0


def index(options: Namespace) -> int:
    from earmark.output import terminal

    done = earmark.save_index(out=options.out, **_keywords(options))
    terminal.show(terminal.plain(f"Indexed {done['items']:,} items in {options.out}. {done['rule']}"))
    for line in terminal.problems(done["problems"]):
        terminal.show(line)
    return 1 if done["problems"] else 0


def metrics(options: Namespace) -> int:
    from earmark.output import reference, terminal

    declared, name = earmark.metrics(), options.name
    named = [metric for metric in declared if metric.name == name]
    chosen = named or [metric for metric in declared if name in (None, metric.family, metric.kind)]
    if not chosen:
        raise UsageError(unknown("metric", name, [metric.name for metric in declared]))
    if options.json:
        _print_json(
            {
                "metrics": [
                    {"name": metric.name, "kind": metric.kind, **metric.describe(), "audit": metric.findings}
                    | {"listeners": reference.studies_of(metric)}
                    for metric in chosen
                ]
            }
        )
    elif options.markdown:
        print(reference.markdown(chosen), end="")
    else:
        for page in map(reference.explanation, named) if named else [reference.listing(chosen)]:
            terminal.show(page)
    return 0


def chords(options: Namespace) -> int:
    try:
        found = _audio_chords(options) or earmark.midi.recognize_chords(
            options.file, method=options.method, qualities=options.qualities, grid=options.grid
        )
    except (InputError, Undefined) as error:
        raise InputError(f"{options.file}: {error}") from error
    for start, end, label in found:
        print(f"{start:.6f}\t{end:.6f}\t{label}")
    if not found:
        notice(f"{options.file} has no pitched notes")
    return 0


def _audio_chords(options: Namespace) -> list[tuple[float, float, str]] | None:
    if not options.file.lower().endswith(KINDS["audio"].suffixes):
        return None
    if options.method or options.qualities or options.grid:
        raise UsageError("--method, --qualities and --grid are for MIDI; audio has one recogniser of major and minor")
    return earmark.audio.recognize_chords(options.file)


def beats(options: Namespace) -> int:
    is_midi = options.file.lower().endswith(KINDS["midi"].suffixes)
    if is_midi and options.tracker:
        raise UsageError("--tracker is for audio; a MIDI file's beats come from its notes")
    try:
        if is_midi:
            times, places = earmark.midi.track_beats(options.file)
        else:
            times, places = earmark.audio.track_beats(options.file, tracker=options.tracker or "madmom")
    except (InputError, Undefined) as error:
        raise InputError(f"{options.file}: {error}") from error
    for time, place in zip(times, places, strict=True):
        print(f"{time:.3f}\t{place}")
    if not len(times):
        notice(f"no beats were found in {options.file}")
    return 0


def demo(options: Namespace) -> int:
    import tempfile

    from earmark.cli import demo as examples

    os.environ["EARMARK_OFFLINE"] = "1"
    if options.out:
        check_folder(options.out)
    kind = options.kind or ("midi" if options.json or options.out else None)
    with tempfile.TemporaryDirectory() as scratch:
        wanted = [kind] if kind else [k.name for k in BUILT_IN_KINDS] if options.keep else [examples.STORY_KIND]
        stories = {name: examples.write_example(name, Path(scratch) / name) for name in wanted}
        for name in wanted if options.keep else ():
            examples.keep_example(Path(scratch) / name, Path(options.keep).expanduser() / name)
        if kind:
            folder = Path(scratch) / kind
            if not options.json:
                print(f"{stories[kind]}\n$ earmark eval {kind}/generated --ref {kind}/reference\n")
            _deliver(earmark.evaluate(folder / "generated", ref=folder / "reference", fresh=True), options)
        else:
            print(examples.STORY)
            options.out = examples.report_folder()
            _deliver(examples.compare_checkpoints(Path(scratch) / examples.STORY_KIND), options)
    return 0


def _keywords(options: Namespace) -> dict[str, Any]:
    """Flags mirror the keywords of the Python functions."""
    return {
        name: value
        for name, value in vars(options).items()
        if name not in ("command", "all", "json", "out", "sound_mb", "evidence")
    }


def _quietly(run: Callable[..., Result], options: Namespace) -> Result:
    """What a plugin prints goes to standard error, so that standard output holds only the result."""
    if options.out:
        check_folder(options.out)
    elif options.sound_mb is not None:
        raise UsageError("--sound-mb has no effect without --out")
    with redirect_stdout(sys.stderr):
        return run(**_keywords(options), will_save=bool(options.out))


def _deliver(result: "Document[Any]", options: Namespace) -> None:
    """Print, and then save, so that a failure of either does not lose the other."""
    try:
        if options.json:
            _print_json(result.to_dict())
        else:
            from earmark.output import terminal

            terminal.show(result._printed(options.all))
    finally:
        if options.out:
            result.save(options.out, sound_mb=options.sound_mb)
    if options.out:
        page = printable(str(Path(options.out).expanduser() / "report.html"))
        print(f"Saved the report: {page}", file=sys.stderr if options.json else sys.stdout)


def _print_json(document: Mapping[str, object]) -> None:
    from earmark.output.files import write_json

    write_json(document, sys.stdout)
