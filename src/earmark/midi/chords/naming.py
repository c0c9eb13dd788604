"""A triad's full label: its seventh, its altered third or fifth and its bass, where the notes leave no doubt."""

import numpy as np

from earmark.controls.harte import NO_CHORD
from earmark.controls.keys import ROOTS
from earmark.core.arrays import Array
from earmark.midi.chords.frames import BASS, DEEP_BASS, INNER, SOUNDING
from earmark.midi.theory import QUALITIES

_CLEAR = 0.75
"""A tone is clear if it sounds for this share of the time of the longest one."""
_FAINT, _ABSENT = 0.15, 0.02
_DEGREES = {3: "b3", 4: "3", 7: "5", 10: "b7", 11: "7"}
_NAMES = {frozenset(tones): name for name, tones in QUALITIES.items()}


def labels(sums: Array, triads: Array, shift: int) -> list[str]:
    """sums: each chord's channels of pitch classes, which lie `shift` semitones too low."""
    from_root = (triads[:, None] // 2 + np.arange(12)) % 12
    sums = np.take_along_axis(sums, from_root[:, None], axis=2)
    longest = sums[:, SOUNDING].max(axis=1, keepdims=True)
    # The top voice counts for less, so that a melody's passing notes name nothing.
    presence = (0.8 * sums[:, SOUNDING] + 0.2 * sums[:, INNER]) / longest
    low = sums[:, BASS] + sums[:, DEEP_BASS]
    bass = np.where(low.max(axis=1) > 0.8 * low.sum(axis=1), low.argmax(axis=1), 0)
    return [
        "N" if triad == NO_CHORD else _label(ROOTS[(triad // 2 + shift) % 12], 4 - triad % 2, shares, lowest)
        for triad, shares, lowest in zip(triads.tolist(), presence.tolist(), bass.tolist(), strict=True)
    ]


def _label(root: str, third: int, presence: list[float], bass: int) -> str:
    def replaced(tone: int, others: tuple[int, ...]) -> int:
        clear = [other for other in others if presence[other] > _CLEAR] if presence[tone] < _ABSENT else []
        return max(clear, key=presence.__getitem__, default=tone)

    fifth = replaced(7, (6,) if third == 3 else (8,))
    # Amid other tones, a missing third is only left out.
    is_bare = fifth == 7 and presence[7] > _CLEAR and sum(share > _FAINT for share in presence) == 3
    tones = {0, replaced(third, (5, 2)) if is_bare else third, fifth}
    if sum(presence[tone] >= _ABSENT for tone in tones) < 2:
        return "N"
    extended = [tone for tone in (10, 11, 9) if presence[tone] > _CLEAR and frozenset({*tones, tone}) in _NAMES]
    tones |= set(sorted(extended, key=presence.__getitem__)[-1:])
    if presence[2] > _CLEAR and frozenset({*tones, 2}) in _NAMES:
        tones.add(2)
    inversion = f"/{_DEGREES[bass]}" if bass in tones and bass in _DEGREES else ""
    return f"{root}:{_NAMES[frozenset(tones)]}{inversion}"
