"""Users' bytes as text."""

from earmark.core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp932", "cp1252"]


def decode(data: bytes) -> str:
    """The text of a file in UTF-8, UTF-16, Shift-JIS or Windows-1252, without its byte-order mark."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best()
    if match is None:
        raise InputError("not text in UTF-8, UTF-16, Shift-JIS or Windows-1252; save it as UTF-8")
    return str(match)
