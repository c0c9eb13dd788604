"""The `earmark` command. Exit status: 0 no problems, 1 results with problems, 2 nothing could be done."""

import gc
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout

from earmark.core.errors import EarmarkError, UsageError, explain
from earmark.core.notices import LOGGER, notice


def program() -> int:
    """`main` as a whole process. Python would search all its objects for garbage at exit, a tenth of a short run."""
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    # Parallel work is by process, and a BLAS thread pool only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")
    with _notices_on_stderr():
        return _run(arguments)


def _run(arguments: Sequence[str] | None) -> int:
    from earmark.api.plugins import load_plugins
    from earmark.cli.parser import build_parser, named_plugins

    try:
        with redirect_stdout(sys.stderr):
            load_plugins(named_plugins(arguments))
        parser = build_parser()
        options = parser.parse_args(arguments)
        if options.command is None:
            parser.print_help()
            return 2
        if sys.stdout is None or sys.stdout.closed:
            raise UsageError("standard output is closed; to discard it, send it to the null device")
        status = options.command(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        notice("stopped; the same command resumes, unless it runs code of yours that declares no version")
        return 130
    except BrokenPipeError:
        _drop_unwritten_output()
        return 141
    except (EarmarkError, OSError) as error:
        where = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        notice(where + explain(error), logging.ERROR)
        _drop_unwritten_output()
        return 2


def _drop_unwritten_output() -> None:
    """Python would try to write it again at exit, and print a traceback."""
    try:
        if sys.stdout is not None and not sys.stdout.closed:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def _notices_on_stderr() -> Iterator[None]:
    handler, level = logging.StreamHandler(), LOGGER.level
    LOGGER.addHandler(handler)
    LOGGER.setLevel(logging.INFO if sys.stderr and sys.stderr.isatty() else logging.WARNING)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(level)
