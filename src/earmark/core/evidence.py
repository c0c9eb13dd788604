"""What audits on real music showed of each built-in metric. `earmark audit --evidence FILE` writes these files."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

FORMAT = 1
EFFECTS = {
    "detects": "Catches",
    "blind": "Blind to",
    "unclear": "Does not reliably respond to",
    "rewards": "Gamed by",
    "rises": "Rises under",
    "falls": "Falls under",
}


def condense(audit: Mapping[str, Any]) -> dict[str, Any]:
    """An audit's JSON as lists of faults, by metric and effect."""
    metrics: dict[str, dict[str, list[str]]] = {name: {} for name in audit["metrics"]}
    for cell in audit["matrix"]:
        effect = "unclear" if cell["verdict"] == "inconclusive" else cell["effect"]
        metrics[cell["metric"]].setdefault(effect, []).append(cell["corruption"])
    return {"evidence": FORMAT, "signature": audit["signature"], "corpus": audit["corpus"], "metrics": metrics}


@cache
def stored(kind: str) -> dict[str, Any]:
    return json.loads((Path(__file__).parent.parent / kind / "evidence.json").read_bytes())


def findings(kind: str, name: str) -> dict[str, list[str]]:
    return stored(kind)["metrics"].get(name, {})
