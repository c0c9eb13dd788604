"""The commands and their flags."""

from argparse import ArgumentError, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from typing import Any

from earmark.cli import commands, models, smg
from earmark.core.errors import UsageError
from earmark.core.option import SHARED, Option
from earmark.kinds import KINDS, options_of
from earmark.version import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="earmark", description="Evaluate generated music: MIDI, audio and rhythm-game charts.")
    parser.add_argument("--version", action="version", version=f"earmark {__version__}")
    parser.set_defaults(command=None)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(name: str, command: Callable[[Namespace], int], summary: str) -> ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(command=command)
        return subparser

    evaluate = add("eval", commands.evaluate, "score a file or folder, alone or against a reference")
    evaluate.add_argument("generated", help="a file, or a folder that is searched recursively")
    _add_inputs(evaluate)
    _add_output(evaluate)
    _add_run(evaluate)

    compare = add("compare", commands.compare, "say what changed between systems, and whether it is real")
    compare.add_argument("systems", nargs="+", metavar="SYSTEM", help="a folder for each; the first is the baseline")
    _add_inputs(compare)
    _add_output(compare)
    _add_run(compare)

    sweep = add("sweep", commands.sweep, "find a run's best checkpoint, and where it collapses or copies")
    sweep.add_argument("systems", nargs="+", metavar="CHECKPOINT", help="folders with a step in their names, or a glob")
    _add_inputs(sweep)
    _add_output(sweep)
    _add_run(sweep)

    calibrate = add("calibrate", commands.calibrate, "fit the human range of each metric on a corpus")
    calibrate.add_argument("corpus", help="a folder of human work")
    calibrate.add_argument("--out", metavar="FILE", required=True, help="the calibration file to write")
    calibrate.add_argument("--name", help="the corpus's name in signatures (default: the folder's)")
    calibrate.add_argument("--credit", help="its authors and licence, kept in the file")
    _add_run(calibrate, selects=False)

    audit = add("audit", commands.audit, "test the metrics by corrupting human work")
    audit.add_argument("corpus", help="a folder of human work")
    audit.add_argument("--corruptions", metavar="A,B", action="append", help="try only these faults")
    audit.add_argument("--songs", type=int, metavar="N", help="how many songs to audit (default: up to 80)")
    audit.add_argument("--replicates", type=int, default=5, metavar="N", help="draws of each random fault (default: 5)")
    audit.add_argument("--name", help="what to call the corpus (default: its folder)")
    audit.add_argument("--seed", type=int, default=0, help="seeds the split, the faults and the bootstrap")
    audit.add_argument("--evidence", metavar="FILE", help="also write what each metric catches, misses and rewards")
    _add_details(audit)
    _add_output(audit)
    _add_run(audit)

    agreement = add("agreement", commands.agreement, "say how well each metric follows a listening test")
    agreement.add_argument("folder", help="what the listeners heard, with a subfolder for each system")
    agreement.add_argument("--ratings", metavar="FILE", required=True, help="a row for each rating or pairwise choice")
    for level in ("item", "system"):
        agreement.add_argument(f"--by-{level}", metavar="QUESTION", help=f"the question that leads for {level}s")
    agreement.add_argument("--name", help="what to call the study (default: its folder)")
    agreement.add_argument("--evidence", metavar="FILE", help="also store the leading results here, by study")
    agreement.add_argument("--credit", help="the study's authors, kept in the evidence")
    _add_inputs(agreement, checks_copying=False)
    _add_output(agreement)
    _add_run(agreement)

    stats = add("stats", commands.stats, "save a reference set's embeddings, for --ref-stats")
    stats.add_argument("reference", help="a folder")
    stats.add_argument("--out", metavar="FILE", required=True, help="the .npz file to write")
    _add_run(stats)

    index = add("index", commands.index, "save a training set's index, for --train")
    index.add_argument("train", help="a folder")
    index.add_argument("--out", metavar="FILE", required=True, help="the .npz file to write")
    index.add_argument("--song-pattern", metavar="REGEX", help="picks an item's song from its id")
    _add_run(index, selects=False)

    metrics = add("metrics", commands.metrics, "list the metrics, or explain one")
    metrics.add_argument("name", nargs="?", help="a metric, family or kind")
    metrics.add_argument("--json", action="store_true", help="print the declarations as JSON")
    metrics.add_argument("--markdown", action="store_true", help="print the metric reference")
    _add_plugin(metrics)

    chords = add("chords", commands.chords, "print an audio or MIDI file's chords: start, end and Harte label")
    chords.add_argument("file")
    chords.add_argument("--method", choices=("learnt", "dp", "viterbi"), help="default: learnt; dp with --qualities")
    chords.add_argument("--grid", choices=("auto", "declared"), help="the beats of dp and viterbi (default: auto)")
    chords.add_argument("--qualities", metavar="A,B", help="with dp, name only these, such as maj,min,7,maj7,min7")

    beats = add("beats", commands.beats, "print an audio or MIDI file's beats: seconds and place in the bar")
    beats.add_argument("file")
    beats.add_argument("--tracker", choices=("madmom", "beatnet"), help="for audio, whose weights (default: madmom)")

    weights = add("models", models.run, "list, fetch, verify and locate weights")
    weights.add_argument("action", nargs="?", default="list", choices=("list", "fetch", "verify", "path"))
    weights.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    weights.add_argument("--from", dest="local", metavar="FILE", help="fetch from a copy of the download")
    weights.add_argument("--json", action="store_true", help="print the list as JSON")

    demo = add("demo", commands.demo, "compare two checkpoints on built-in music, offline")
    demo.add_argument(
        "kind", nargs="?", choices=KINDS, help="score this kind's example instead (MIDI for --json and --out)"
    )
    demo.add_argument("--keep", metavar="DIR", help="write the demo's files here, to try other commands on")
    _add_output(demo)

    smg.add_flags(add("smg", smg.run, "smg-eval's flags and JSON keys, with earmark's values"))
    return parser


def _add_inputs(parser: ArgumentParser, checks_copying: bool = True) -> None:
    parser.add_argument("--ref", help="the reference file or folder; items pair by name")
    parser.add_argument("--unpaired", action="store_true", help="pair nothing by name; the reference is only a set")
    parser.add_argument("--ref-stats", metavar="FILE", help="the reference set, as saved by `earmark stats` or fadtk")
    parser.add_argument("--controls", metavar="DIR", help="files that pair by name, such as .lab chords or .json")
    parser.add_argument(
        "--sample-pattern", metavar="REGEX", help=r"what names a sample in an id, such as '_s\d+$' or '^seed\d+/'"
    )
    if checks_copying:
        parser.add_argument("--train", metavar="DIR", help="the training set or its saved index, to check for copying")
    _add_details(parser)


def _add_details(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--song-pattern", metavar="REGEX", help="picks an item's song from its id, such as '^(.*)__seg'"
    )
    parser.add_argument("--manifest", metavar="FILE", help="CSV or JSON rows of parts, controls, prompts and songs")


def _add_output(parser: ArgumentParser) -> None:
    printed = parser.add_mutually_exclusive_group()
    printed.add_argument("--all", action="store_true", help="print every table, not only the first screen")
    printed.add_argument("--json", action="store_true", help="print one JSON document and nothing else")
    parser.add_argument(
        "--out", metavar="DIR", help="save report.html, report.json, items.csv, tables and figures here"
    )
    parser.add_argument("--sound-mb", type=float, metavar="N", help="the most audio that --out copies (default: 300)")


def _add_plugin(parser: ArgumentParser) -> None:
    parser.add_argument("--plugin", metavar="MODULE", action="append", help="a module or .py file of your own metrics")


def _add_run(parser: ArgumentParser, selects: bool = True) -> None:
    if selects:
        parser.add_argument("--only", metavar="A,B", action="append", help="compute only these metrics or families")
    _add_plugin(parser)
    parser.add_argument("--kind", choices=KINDS, help="for a folder that holds several kinds")
    parser.add_argument("--jobs", type=int, metavar="N", help="worker processes (default: all cores for a long run)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on Dask: the scheduler's address or .json file")
    parser.add_argument("--fresh", action="store_true", help="compute everything again, rather than resume")
    added: set[str] = set()
    for title, options in [
        ("every kind", SHARED),
        *((name, options_of(kind).values()) for name, kind in KINDS.items()),
    ]:
        group = parser.add_argument_group(f"options for {title}")
        for option in (option for option in options if option.name not in added):
            added.add(option.name)
            try:
                group.add_argument(f"--{option.name.replace('_', '-')}", dest=option.name, **_flag(option))
            except ArgumentError:
                raise UsageError(
                    f"{option.name!r} is the name of one of earmark's flags; give your option another"
                ) from None


def _flag(option: Option) -> dict[str, Any]:
    """A flag that is not given is None, so that it is told from one that is given its default."""
    parse = option.parse or (str if option.default is None else type(option.default))
    text = option.help.replace("%", "%%")
    if parse is bool:
        return {"action": BooleanOptionalAction if option.default else "store_true", "default": None, "help": text}
    choices = "{" + ",".join(map(str, option.choices)) + "}" if isinstance(option.choices, tuple | list) else ""
    text += "" if option.default is None else f" (default: {option.default})".replace("%", "%%")
    return {"type": parse, "metavar": choices or option.name.split("_")[-1].upper(), "help": text}


def named_plugins(arguments: Sequence[str] | None) -> list[str]:
    """These are loaded first, since they may add kinds and flags."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--plugin", action="append", nargs="?", default=[])
    return list(filter(None, parser.parse_known_args(arguments)[0].plugin))
