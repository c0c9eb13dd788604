"""Keys as people write them. A key is numbered 2 x tonic, plus 1 if it is minor."""

import re

from earmark.core.errors import InputError

ROOTS = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_ACCIDENTALS = {"": 0, "#": 1, "♯": 1, "sharp": 1, "b": -1, "♭": -1, "flat": -1}
_KEY = re.compile(r"([a-g])(?:[ _-]*([#♯♭]|sharp|flat)|(b))?[ :_-]*(m|maj|major|min|minor)?\.?", re.IGNORECASE)


def key_number(root: int, mode: str) -> int:
    return 2 * root + (mode == "minor")


def parse_key(name: str) -> int:
    """From "F# minor", "Gbm", "B flat major" or "D:maj". Without a mode, a small letter is minor."""
    if not (match := _KEY.fullmatch(" ".join(name.split()))):
        raise InputError(f"{name!r} is not a key; write a major or minor one, like 'C major' or 'F# minor'")
    letter, sign, flat, mode = match.groups("")
    is_minor = mode == "m" or mode.lower().startswith("min") if mode else letter.islower()
    root = (ROOTS.index(letter.upper()) + _ACCIDENTALS[(sign or flat).lower()]) % 12
    return key_number(root, "minor" if is_minor else "major")


def key_score(found: int, wanted: int) -> float:
    """MIREX's weights: 1 for the key, 0.5 a fifth above it, 0.3 for its relative and 0.2 for its parallel."""
    rise = (found // 2 - wanted // 2) % 12
    if found % 2 == wanted % 2:
        return {0: 1.0, 7: 0.5}.get(rise, 0.0)
    return {3 if wanted % 2 else 9: 0.3, 0: 0.2}.get(rise, 0.0)
