"""The exceptions that earmark raises on purpose."""

import re

_FOLDERS = re.compile(r"""(?<![^\s'"(=])(?:[A-Za-z]:)?[/\\]+(?:[^\s/\\'"][^/\\'"\n:]*(?<! )[/\\]+)+""")
"""The folders of an absolute path in a sentence."""


class EarmarkError(Exception):
    """The root of earmark's exceptions. Its message is written for the user."""


class UsageError(EarmarkError, ValueError):
    """The request itself is wrong, so nothing can be done."""


class InputError(EarmarkError, ValueError):
    """One file or object cannot be read. A run lists it as a problem and goes on."""


class Undefined(EarmarkError):
    """A value does not exist. The message is the reason shown beside the null."""


class Unavailable(Undefined):
    """A value cannot be had on this machine for now, as without weights. The message says how to get it."""


class Inapplicable(Undefined):
    """A metric is for another sort of item. If that holds for every item, a run leaves it out unless it is named."""


def explain(error: BaseException) -> str:
    """One line on what went wrong, for any exception. It may be saved, so others' messages lose their folders."""
    if isinstance(error, EarmarkError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    return f"{type(error).__name__}: {_FOLDERS.sub('', str(error))}"
