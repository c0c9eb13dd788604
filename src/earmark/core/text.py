"""Users' bytes as text, the one spelling of their names, and their text made safe to print."""

import codecs
import re
import unicodedata

from earmark.core.errors import InputError

WESTERN = ("cp1252", "cp932")
JAPANESE = ("cp932", "cp1252")
_ONLY_A_MARK = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # The library would log a warning.


def decode(data: bytes, legacy: tuple[str, ...] = WESTERN) -> str:
    """A file's text: by its byte-order mark, else as UTF-8, else in the first of its format's encodings that fits."""
    if data.isascii():  # It is the same in every encoding, and loading the library takes longer than a small run.
        return data.decode()
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", *legacy]).unicode_markup if data not in _ONLY_A_MARK else ""
    if text is None:
        raise InputError("not text in UTF-8, UTF-16, Shift-JIS or Windows-1252; save it as UTF-8")
    return text


def spelling(name: str) -> str:
    """macOS stores accents apart from their letters, so names are compared with them joined."""
    return unicodedata.normalize("NFC", name)


def last_name(path: str) -> str:
    """What a result may hold of a path, since results get shared: of an absolute one, only the last name."""
    is_absolute = re.match(r"[/\\]|[A-Za-z]:[/\\]", path)
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] if is_absolute else path


def printable(text: str) -> str:
    """A user's text with control characters spelt out, so that a file name cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
