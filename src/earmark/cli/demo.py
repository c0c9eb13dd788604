"""`earmark demo`, on music that earmark makes itself, so that it needs no download."""

import filecmp
import os
import shutil
import tempfile
from pathlib import Path

import earmark
from earmark.core.errors import UsageError
from earmark.core.files import cache_folder
from earmark.core.saving import check_folder
from earmark.kinds import KINDS

STORY_KIND = "chart"
STORY = """\
A model is learning to write drum charts for 12 made-up songs. At step 1000 it
plays 20 ms late and muddles its colours. Is step 5000 any better?

$ earmark compare step_1000/ step_5000/ --ref reference/
"""


def write_example(kind: str, folder: Path) -> str:
    for name in ("reference", "generated", "improved"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    return KINDS[kind].write_example(folder)


def compare_checkpoints(folder: Path) -> "earmark.Comparison":
    steps = {"step_1000": folder / "generated", "step_5000": folder / "improved"}
    return earmark.compare(steps, ref=folder / "reference", fresh=True, will_save=True)


def report_folder() -> Path:
    """In the cache, or else a new folder, if the cache cannot be written or a file there is not the demo's."""
    folder = cache_folder() / "demo"
    try:
        check_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (UsageError, OSError):
        return Path(tempfile.mkdtemp(prefix="earmark-demo-"))
    return folder


def keep_example(folder: Path, target: Path) -> None:
    """Copy an example to where the user wants it, unless that would replace a file with another."""
    for file in (path for path in folder.rglob("*") if path.is_file()):
        kept = target / file.relative_to(folder)
        if os.path.lexists(kept) and not filecmp.cmp(file, kept, shallow=False):
            raise UsageError(f"{kept} is not the demo's file, so it is left alone; choose another folder")
    shutil.copytree(folder, target, dirs_exist_ok=True)
