"""Outcomes written as they come, so that the same command resumes.

Each run appends checksummed records to a log of its own, so runs that share a cache need no lock, and a
kill or a full disk can spoil only a log's end. A finished log replaces the earlier ones.
"""

import hashlib
import io
import pickle
import re
import struct
import time
import uuid
import zlib
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import numpy as np

from earmark.core.cache import warn_unwritable
from earmark.core.files import cache_folder
from earmark.core.flaws import Flaw
from earmark.core.notices import notice
from earmark.core.pickles import AllowListUnpickler
from earmark.inputs.jobs import Job
from earmark.run.score import Audited, Outcome, Scored

KEPT_DAYS = 30
# Taken once, since code that is edited later is not the code that runs.
SOURCE_FILES = sorted(
    (file, file.stat().st_size, file.stat().st_mtime_ns) for file in Path(__file__).parents[1].rglob("*.py")
)
_HEADER = struct.Struct("<8s16s16sII")  # The mark, hashes of the job's name and of its content, size and checksum.
_MARK = b"\xe1earmark"
_FOLDER_NAME = re.compile(r"[0-9a-f]{32}")
_LOG_NAME = re.compile(r"[0-9]{20}-[0-9a-f]{8}\.log")
_ARRAY_BUILDERS: list[Any] = [np.dtype, np.ndarray, *(np.zeros(1).__reduce_ex__(protocol)[0] for protocol in (4, 5))]
_PLAIN_DATA = {
    (builder.__module__, builder.__name__): builder for builder in (Scored, Audited, Flaw, Counter, *_ARRAY_BUILDERS)
}


class _Entry(NamedTuple):
    digest: str
    log: IO[bytes]
    offset: int
    size: int

    def read(self) -> bytes:
        self.log.seek(self.offset)
        return self.log.read(self.size)


class Journal:
    """The journal of one folder, which `first` is a job of, under all that `described` says decides an outcome."""

    def __init__(self, described: object, first: Job, fresh: bool) -> None:
        depth = first.source.stem.lstrip("/").count("/")  # A manifest may name a file by its absolute path.
        root = Path(first.source.value).parents[depth] if first.source.suffix else ""
        name = hashlib.sha256(ascii([described, np.__version__, SOURCE_FILES, root]).encode()).hexdigest()[:32]
        self._folder, self._fresh = cache_folder() / "runs" / name, fresh
        self._entries: dict[bytes, _Entry] = {}
        self._earlier: list[Path] = []
        self._files = ExitStack()
        self._log: IO[bytes] | None = None
        self.reused = self._seen = 0

    def __enter__(self) -> Self:
        self._earlier = _own_logs(self._folder)
        for path in () if self._fresh else self._earlier:
            with suppress(OSError):  # Another run may just have replaced it.
                self._adopt(self._files.enter_context(path.open("rb")))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.log"
            self._log = self._files.enter_context(path.open("xb", buffering=0))
        except OSError as error:
            warn_unwritable(error)
        self._append(bytes(16), bytes(16), b"")  # Even a log without results is then marked as ours.
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._files.close()
        if failure is not None or self._log is None:
            return
        with suppress(OSError):
            # A run on a few of a folder's files must not discard the results of all the others.
            for path in self._earlier if len(self._entries) <= self._seen else ():
                path.unlink(missing_ok=True)
            for folder in self._folder.parent.iterdir():
                _remove_if_unused(folder)

    def with_digest(self, job: Job) -> Job:
        entry = self._entries.get(_name(job)) if self._entries else None
        return job._replace(digest=entry.digest) if entry else job

    def record(self, job: Job, outcome: Outcome) -> Outcome:
        """The job's whole outcome. One with problems is not kept, since their cause may pass."""
        name = _name(job)
        entry = self._entries.pop(name, None)
        self._seen += 1
        if not outcome.digest or outcome.problems:
            return outcome
        if entry and outcome.digest == entry.digest:
            payload = entry.read()
            outcome.results = AllowListUnpickler(io.BytesIO(payload), _PLAIN_DATA).load()
            self.reused += 1
        else:
            payload = pickle.dumps(outcome.results, protocol=5)
        self._append(name, bytes.fromhex(outcome.digest), payload)
        return outcome

    def _append(self, name: bytes, digest: bytes, payload: bytes) -> None:
        record = _HEADER.pack(_MARK, name, digest, len(payload), zlib.crc32(name + digest + payload)) + payload
        try:
            while record and self._log is not None:
                record = record[self._log.write(record) :]
        except OSError as error:
            warn_unwritable(error)
            self._log = None

    def _adopt(self, log: IO[bytes]) -> None:
        entries, sound = _index(log)
        if not sound:
            notice(f"part of {log.name} is cut short or damaged; its files are scored again")
        self._entries |= entries


def _own_logs(folder: Path) -> list[Path]:
    """The logs that earmark provably wrote, by name and first bytes. The cache may be any folder of the user's."""
    logs = []
    with suppress(OSError):
        for path in sorted(folder.iterdir()):
            if _LOG_NAME.fullmatch(path.name) and path.is_file() and not path.is_symlink():
                with suppress(OSError), path.open("rb") as log:
                    logs += [path] if log.read(len(_MARK)) == _MARK else []
    return logs


def _remove_if_unused(folder: Path) -> None:
    """Remove an old journal's logs, and then its folder if nothing else is in it."""
    if not _FOLDER_NAME.fullmatch(folder.name) or folder.is_symlink():
        return
    with suppress(OSError):
        if time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400 and (logs := _own_logs(folder)):
            for path in logs:
                path.unlink()
            folder.rmdir()


def _index(log: IO[bytes]) -> tuple[dict[bytes, _Entry], bool]:
    """The sound records of a log, and whether all were."""
    entries, end, at, sound = {}, log.seek(0, io.SEEK_END), 0, True
    while at + _HEADER.size <= end:
        log.seek(at)
        mark, name, digest, size, checksum = _HEADER.unpack(log.read(_HEADER.size))
        if mark == _MARK and size <= end - log.tell() and zlib.crc32(name + digest + log.read(size)) == checksum:
            entries[name] = _Entry(digest.hex(), log, at + _HEADER.size, size)
            at += _HEADER.size + size
        else:
            log.seek(at + 1)
            following = log.read(2**16).find(_MARK)
            at, sound = at + 1 + (2**16 - len(_MARK) if following < 0 else following), False
    return entries, sound and at == end


def _name(job: Job) -> bytes:
    return hashlib.sha256(ascii([job.id, job.source.name]).encode()).digest()[:16]
