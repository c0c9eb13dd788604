"""Music that earmark makes itself, so that the demo needs no download."""

import importlib
from pathlib import Path


def write_example(kind: str, folder: Path) -> str:
    """Fill `reference`, `generated` and `improved` below `folder`, and say what they hold."""
    for name in ("reference", "generated", "improved"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    return importlib.import_module(f"earmark.demo.{kind}").write(folder)
