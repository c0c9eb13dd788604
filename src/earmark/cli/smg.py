"""`earmark smg`: smg-eval's flags and JSON keys over `earmark.evaluate`."""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

import earmark
from earmark.core.errors import UsageError
from earmark.core.notices import notice
from earmark.core.option import names_in, unknown
from earmark.core.text import printable
from earmark.kinds import KINDS


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("-m", "--music", metavar="PATH", help="a file or folder, for the single-file metrics")
    parser.add_argument("-p", "--pred", metavar="PATH", help="the predicted file of a pair")
    parser.add_argument("-r", "--ref", metavar="PATH", help="the reference file of a pair")
    parser.add_argument("--pred_dir", metavar="DIR", help="predicted files, for means over pairs")
    parser.add_argument("--ref_dir", metavar="DIR", help="reference files, paired by name")
    parser.add_argument("--root", type=int, default=0, help="the tonic for pisr, 0 (C) to 11 (B)")
    parser.add_argument("--mode", choices=("major", "minor"), default="major", help="the scale for pisr")
    for group in ("harmony", "rhythm", "quality"):
        parser.add_argument(f"--{group}", action="store_true", help=f"the single-file {group} metrics")
    parser.add_argument("--all-single", action="store_true", help="all 15 single-file metrics")
    parser.add_argument("-d", "--dist", action="store_true", help="add pd and dd")
    parser.add_argument("--only", metavar="A,B", help="only these metrics")
    parser.add_argument("--list-metrics", action="store_true", help="list the 25 names")
    parser.add_argument("--json", action="store_true", help="print JSON, with null where undefined")
    parser.add_argument("--time", action="store_true", help="print the elapsed time on standard error")


def run(options: Namespace) -> int:
    started, groups = time.perf_counter(), earmark.smg.GROUPS
    if options.list_metrics:
        for group, names in groups.items():
            print(f"{group.capitalize()} ({len(names)}):", *sorted(names), sep="\n  ")
        return 0
    reports: list[earmark.Report] = []
    result = _compute(options, reports)
    if options.json:
        print(json.dumps(result, indent=2))
    else:
        _print_values(result)
    problems = dict.fromkeys(f"{p['path']}: {p['message']}" for report in reports for p in report.problems)
    reasons = [
        f"{name} is undefined: {reason}"
        for report in reports
        for name, entry in report.summary.items()
        if not entry["n"]
        for reason in entry.get("missing", ())
    ]
    for message in (*problems, *reasons):
        notice(message)
    if options.time:
        print(f"Elapsed: {time.perf_counter() - started:.2f}s", file=sys.stderr)
    return 2 if not any(report.items for report in reports) else 1 if problems else 0


def _compute(options: Namespace, reports: "list[earmark.Report]") -> dict[str, object]:
    def evaluate(generated: str, ref: str | None, names: list[str]) -> earmark.Report:
        settings = {"root": options.root, "mode": options.mode, "grid": "declared"}
        reports.append(earmark.evaluate(generated, ref, only=names, kind="midi", **settings))
        return reports[-1]

    if bool(options.pred) != bool(options.ref) or bool(options.pred_dir) != bool(options.ref_dir):
        raise UsageError("-p goes with -r, and --pred_dir with --ref_dir")
    if options.pred_dir and (options.music or options.pred):
        raise UsageError("--pred_dir and --ref_dir cannot be combined with -m, -p or -r")
    single, paired = _chosen_names(options)
    if options.pred_dir:
        from earmark.inputs.pairing import UNPAIRED

        means = evaluate(options.pred_dir, options.ref_dir, single + paired).summary
        if any(UNPAIRED in means[name].get("missing", ()) for name in paired):
            raise UsageError("no file name is in both folders, and earmark never pairs by position")
        return {f"[pred] {name}" if name in single else name: means[name]["mean"] for name in single + paired}
    result: dict[str, object] = {}
    if options.music and single:
        items = evaluate(options.music, None, single).items
        file_name = _file_names(options.music) if Path(options.music).is_dir() else {}
        if len(file_name) > 1:
            result |= {file_name[item["id"]]: item["values"] for item in items}
        elif items:
            result |= items[0]["values"]
    if options.pred and paired:
        means = evaluate(options.pred, options.ref, paired).summary
        result |= {name: means[name]["mean"] for name in paired}
    if not reports:
        raise UsageError("nothing to compute: single-file metrics need -m, and pair metrics need -p and -r")
    return result


def _chosen_names(options: Namespace) -> tuple[list[str], list[str]]:
    groups = earmark.smg.GROUPS
    families = ["harmony", "rhythm", "quality"]
    flagged = [family for family in families if getattr(options, family) or options.all_single]
    single = [name for family in (families if options.only else flagged or families) for name in groups[family]]
    paired = [*groups["pairwise"], *(groups["distribution"] if options.dist or options.only else ())]
    if not options.only:
        return single, paired
    wanted = names_in(options.only)
    if strangers := sorted(wanted - {*single, *paired}):
        raise UsageError(unknown("metric", strangers[0], single + paired))
    return [name for name in single if name in wanted], [name for name in paired if name in wanted]


def _file_names(folder: str) -> dict[str, str]:
    """Each id's file name; or its path below the folder where names repeat, so that no file is lost."""
    from earmark.inputs.jobs import jobs_of
    from earmark.inputs.sources import list_sources

    paths = {job.id: Path(job.source.name) for job in jobs_of(list_sources(folder).of(KINDS["midi"]))}
    uses = Counter(path.name for path in paths.values())
    return {item_id: path.name if uses[path.name] == 1 else path.as_posix() for item_id, path in paths.items()}


def _print_values(values: dict[str, object]) -> None:
    for name, value in values.items():
        if isinstance(value, dict):
            print(printable(name))
            _print_values(value)
        else:
            print(f"  {name:<28} = {'undefined' if value is None else value if type(value) is int else f'{value:.4f}'}")
