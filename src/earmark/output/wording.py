"""How numbers, names and directions are written, in every kind of output."""

from collections.abc import Iterable, Sequence

from earmark.analysis.documents import AuditJson, CopyCheck
from earmark.core.metric import Description
from earmark.core.text import printable

NOTHING = "-"
BETTER = {"higher": "higher is better", "lower": "lower is better", "zero": "nearer zero is better"}
ARROWS = {"higher": "↑", "lower": "↓", "zero": "→0", None: ""}
EFFECT_MARKS = {"detects": "✓", "rewards": "✗", "blind": "·", "unclear": "?", "slight": "~", "rises": "+", "falls": "-"}


def shortened(text: str, most: int) -> str:
    """Both ends stay, since names often differ only in one."""
    text = printable(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def number(value: float | None) -> str:
    """About four significant digits, without an exponent at everyday sizes. A whole number has no decimals."""
    if value is None:
        return NOTHING
    size = abs(value)
    if 1e-12 < size < 0.0005 or size >= 1e9:
        return f"{value:.1e}"
    if abs(value - round(value, 0)) <= 1e-12 * max(size, 1):
        return f"{value:z.0f}"
    return f"{value:z.{3 if size < 10 else 2 if size < 100 else 1 if size < 1000 else 0}f}"


def span(limits: Sequence[float] | None) -> str:
    return NOTHING if limits is None else f"{number(limits[0])} to {number(limits[1])}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(names: Sequence[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f", and {len(names) - most:,} more" if len(names) > most else "")


def they_are(names: Sequence[str], most: int = 3) -> str:
    return f"{'It is' if len(names) == 1 else 'They are'} {some(names, most)}."


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def role(declaration: Description) -> str:
    direction = BETTER.get(declaration["direction"] or "")
    if declaration.get("gamed_by"):
        return f"{declaration['role']} ({direction}), but no target: gamed by {', '.join(declaration['gamed_by'])}"
    return declaration["role"] + (f", {direction}" if direction else "")


def marks(declaration: Description) -> str:
    """What follows a metric's name in a table. `legend` explains it."""
    arrow = ARROWS[declaration["direction"]] + "!" * bool(declaration.get("gamed_by"))
    return "*" * (declaration.get("evidence") == "exploratory") + (f" {arrow}" if arrow else "")


def legend(declarations: Iterable[Description]) -> str:
    used = "".join(map(marks, declarations))
    meanings = {ARROWS[direction]: meaning for direction, meaning in BETTER.items()}
    meanings[ARROWS["zero"]] += ", and its size is shown"
    meanings |= {"!": "some fault improves it, so it is no target", "*": "exploratory"}
    explained = [f"{mark} {meaning}" for mark, meaning in meanings.items() if mark in used]
    return "; ".join([*explained, "no arrow: descriptive"]) if explained else "The metrics are descriptive"


def audit_headline(audit: AuditJson) -> str:
    corpus, supported = audit["corpus"], sum(test["verdict"] == "supported" for test in audit["tests"])
    return (
        f"{supported} of {counted(len(audit['tests']), 'declared test')} supported, "
        f"on {counted(corpus['songs'], 'song')} of {corpus['name']} ({counted(corpus['evaluations'], 'evaluation')})."
        + (f" Calibration: {corpus['calibration']}." if corpus["calibration"] else "")
    )


def first_sentence(definition: str) -> str:
    return " ".join(definition.partition("\n\n")[0].split()).split(". ")[0].rstrip(".")


def copy_count(check: CopyCheck) -> str:
    sparse = f" and {count:,} too sparse to judge" if (count := check.get("too_sparse")) else ""
    flagged = f"{check['flagged']:,} of {counted(check['checked'], 'item')} flagged{sparse}"
    unchecked = f"; {sum(why.values()):,} not checked ({next(iter(why))})" if (why := check.get("left_out")) else ""
    return f"{flagged}, against {counted(check['train_items'], 'training item')}{unchecked}"
