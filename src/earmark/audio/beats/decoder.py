"""The bar-pointer HMM of Krebs et al. 2015 and Böck et al. 2016.

A state is a beat of the bar, a beat length and a position in that beat. A path has no choice inside a beat, so
Viterbi scores whole beats from running sums and visits only their starts.
"""

from functools import lru_cache
from itertools import count

import numpy as np

from earmark.audio.beats.compiled import compiled
from earmark.core.arrays import Array, distinct

SLOWEST_BPM, FASTEST_BPM = 55, 215
TEMPI = 60
STEADINESS = 100
PARTS = 16
"""The first of this many parts of a beat is its head, where the beat itself is heard."""
THRESHOLD = 0.05
FLOOR = 1e-12
_BEAT, _DOWNBEAT, _NEITHER = range(3)


def beat_frames(probabilities: Array, frame_rate: float, metres: tuple[int, ...]) -> tuple[Array, Array]:
    """The frame of each beat, and its place in the bar from 1."""
    strength = np.maximum(*probabilities.T)
    active = np.flatnonzero(strength >= THRESHOLD)
    if not len(active) or len(probabilities) < frame_rate * 60 / FASTEST_BPM:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    first, last = active[0], active[-1] + 1
    beat, downbeat = probabilities[first:last].T
    sums = np.zeros((3, last - first + 1))
    np.log(np.maximum([beat, downbeat, (1 - beat - downbeat) / (PARTS - 1)], FLOOR)).cumsum(axis=1, out=sums[:, 1:])
    lengths, changes = tempo_model(frame_rate)
    _, path = max((_viterbi(sums, lengths, changes, metre) for metre in metres), key=lambda found: found[0])
    frames, places = [], []
    for start, length, place in reversed(path):
        low, high = first + max(start, 0), min(first + start - (-length // PARTS), last)
        if low < high:
            frames.append(low + strength[low:high].argmax())
            places.append(place + 1)
    return np.array(frames, np.int64), np.array(places, np.int64)


@lru_cache(maxsize=8)
def tempo_model(frame_rate: float) -> tuple[Array, Array]:
    """The beat lengths in frames, and the log probability that a row's length is followed by a column's."""
    shortest, longest = (max(frame_rate * 60 / bpm, 1) for bpm in (FASTEST_BPM, SLOWEST_BPM))
    lengths = np.arange(round(shortest), round(longest) + 1)
    if len(lengths) > TEMPI:
        spacings = (distinct(np.rint(np.geomspace(shortest, longest, n)).astype(np.int64)) for n in count(TEMPI))
        lengths = next(spaced for spaced in spacings if len(spaced) >= TEMPI)
    weights = np.exp(-STEADINESS * np.abs(lengths / lengths[:, None] - 1))
    weights[weights <= np.finfo(float).eps] = 0
    with np.errstate(divide="ignore"):
        return lengths, np.log(weights / weights.sum(axis=1, keepdims=True))


@compiled
def _emitted(sums: Array, place: int, start: int, length: int, end: int) -> float:
    """The log probability of the frames before `end` of a beat, which may start before the first frame."""
    kind = _BEAT if place else _DOWNBEAT
    low, middle = max(start, 0), min(max(start - (-length // PARTS), 0), end)
    return sums[kind, middle] - sums[kind, low] + sums[_NEITHER, end] - sums[_NEITHER, middle]


@compiled
def _viterbi(sums: Array, lengths: Array, changes: Array, metre: int) -> tuple[float, list[tuple[int, int, int]]]:
    """The best path's log probability, and its beats from last to first as (start, length, place from 0)."""
    frames, tempi = sums.shape[1] - 1, len(lengths)
    # A ring of the latest scores on entering a beat. Beats that began before the first frame are equally likely.
    ring = 1
    while ring <= lengths[-1]:
        ring *= 2
    entering = np.full((ring, metre, tempi), -np.log(metre * lengths.sum()))
    came_from = np.empty((frames, metre, tempi), np.uint8)
    best, source = np.empty(tempi), np.empty(tempi, np.int64)
    for frame in range(frames):
        for place in range(metre):
            best[:] = -np.inf
            for old in range(tempi):
                start = frame - lengths[old]
                ended = entering[start & (ring - 1), place, old] + _emitted(sums, place, start, lengths[old], frame)
                for new in range(tempi):
                    score, so_far = ended + changes[old, new], best[new]
                    source[new] = old if score > so_far else source[new]
                    best[new] = max(score, so_far)
            following = (place + 1) % metre
            for new in range(tempi):
                entering[frame & (ring - 1), following, new] = best[new]
                came_from[frame, following, new] = source[new]

    top, last = -np.inf, (0, 0, 0)
    for place in range(metre):
        for tempo in range(tempi):
            for start in range(frames - 1, frames - 1 - lengths[tempo], -1):
                score = entering[start & (ring - 1), place, tempo] + _emitted(
                    sums, place, start, lengths[tempo], frames
                )
                if score > top:
                    top, last = score, (start, tempo, place)
    start, tempo, place = last
    path = [(start, lengths[tempo], place)]
    while start > 0:
        tempo, place = np.int64(came_from[start, place, tempo]), (place - 1) % metre
        start -= lengths[tempo]
        path.append((start, lengths[tempo], place))
    return top, path
