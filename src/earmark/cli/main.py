"""The `earmark` command. Exit status: 0 no problems, 1 results with problems, 2 nothing could be done."""

import os
import sys
from collections.abc import Sequence

from earmark.core.errors import EarmarkError, explain


def main(arguments: Sequence[str] | None = None) -> int:
    # Parallel work is by process, and a BLAS thread pool only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from earmark.cli.parser import build_parser
    from earmark.output.wording import printable

    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")
    parser = build_parser()
    options = parser.parse_args(arguments)
    if options.command is None:
        parser.print_help()
        return 2
    try:
        status = options.command(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        print("earmark: stopped; finished files are kept, and the same command resumes", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (EarmarkError, OSError) as error:
        where = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
        print(f"earmark: {printable(where + explain(error))}", file=sys.stderr)
        return 2
