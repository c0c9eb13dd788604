"""What the learnt recogniser sees. A frame runs from one onset to the next, so no beat has to be known.

Arrays have the axes (frame or segment, channel, pitch class). Nothing depends on absolute pitch.
"""

from typing import NamedTuple

import numpy as np

from earmark.core.arrays import Array, count_table, range_minimum
from earmark.midi.audible import Tones
from earmark.midi.pulse.accents import event_begins

SOUNDING, DOUBLED, BASS, DEEP_BASS, INNER, STRUCK, STRUCK_LOW = range(7)
RINGS_FOR = 2.0
"""The seconds of a rest through which a chord is still felt."""
_SHORTEST_NOTE = 0.12
_CHANGE_WINDOWS = (0.25, 0.7, 1.6)
_CHANGE_CHANNELS = [SOUNDING, DEEP_BASS, STRUCK]


class Frames(NamedTuple):
    """edges: in seconds, one more than the frames. sums: running sums of each channel, a row for each edge.

    stop: when each frame's sound ends. cues: what marks its start, whatever the pitch classes.
    """

    edges: Array
    stop: Array
    sums: Array
    lowest: Array
    cues: Array

    def between(self, first: Array, stop: Array) -> Array:
        return (self.sums[stop] - self.sums[first]).astype(np.float32)


def frames_of(notes: Tones) -> Frames:
    begins = event_begins(notes.start)
    firsts, first = begins.nonzero()[0], begins.cumsum() - 1
    count, classes = len(firsts), notes.pitch % 12
    end = np.maximum(notes.end, notes.start + _SHORTEST_NOTE)
    edges = np.append(notes.start[firsts], end.max())
    reach = np.maximum.accumulate(np.maximum.reduceat(end, firsts))
    lengths = np.minimum(edges[1:], reach + RINGS_FOR) - edges[:-1]
    # A note that only just runs into a frame does not sound in it.
    stop = np.maximum((edges[:-1] + np.minimum(lengths / 2, 0.15)).searchsorted(end), first + 1)

    def table(weights: Array) -> Array:
        return count_table(first, classes, (count, 12), weights)

    shape = (count + 1, 12)
    voices = (count_table(first, classes, shape) - count_table(stop, classes, shape)).cumsum(axis=0)[:-1]
    lowest = range_minimum(first, stop, notes.pitch, count).astype(np.int64)
    highest = 127 - range_minimum(first, stop, 127 - notes.pitch, count).astype(np.int64)
    floor = _floor(lowest)
    depth = np.clip(1 - (notes.pitch - floor[first]) / 14, 0, 1.5)
    held = np.sqrt(np.minimum(end - notes.start, 2))
    bass, top = np.eye(12)[lowest % 12], np.eye(12)[highest % 12]

    values = np.zeros((count + 1, 7, 12))
    channels = values[1:].transpose(1, 0, 2)
    channels[SOUNDING], channels[DOUBLED] = voices > 0, np.sqrt(voices)
    channels[BASS], channels[DEEP_BASS] = bass, bass * np.clip(1 - (lowest - floor) / 14, 0, 1.5)[:, None]
    channels[INNER] = voices > top
    channels[:STRUCK] *= lengths[:, None]
    channels[STRUCK], channels[STRUCK_LOW] = np.sqrt(table(held**2)), np.sqrt(table((depth * held) ** 2))

    started, ended = np.bincount(first), np.bincount(stop, minlength=count + 1)[:-1]
    sounding = voices.sum(axis=1)
    struck = channels[STRUCK].sum(axis=1)
    cues = [
        np.minimum(lengths, 2),
        started / sounding,
        ended / np.append(1, sounding[:-1]),
        np.log(struck / struck.mean()),
        np.maximum.reduceat(depth, firsts),
        np.maximum.reduceat(depth * held, firsts),
        np.maximum.reduceat(held, firsts),
        np.log((channels[STRUCK] > 0).sum(axis=1)),
        np.clip(np.diff(lowest, prepend=lowest[0]) / 12, -2, 2),
        np.diff(lowest, prepend=lowest[0]) % 12 == 0,
    ]
    sums = values.cumsum(axis=0, out=values)
    return Frames(edges, np.minimum(edges[1:], reach), sums, lowest, np.array(cues, dtype=np.float32).T)


def _floor(lowest: Array) -> Array:
    """The bass's register around each frame: the mean of the lowest notes of a few blocks of frames."""
    blocks = np.minimum.reduceat(lowest, np.arange(0, len(lowest), 8))
    return np.convolve(np.pad(blocks, 4, "edge"), np.ones(9), "valid").repeat(8)[: len(lowest)] / 9


def _scaled(sums: Array) -> Array:
    """Each channel at about unit length, unless it is nearly empty."""
    return sums / np.sqrt(np.einsum("...i,...i->...", sums, sums) + np.float32(1e-3))[..., None]


def change_features(frames: Frames) -> Array:
    """For each frame: its cues, and how the music after its start differs from the music before."""
    time, number = frames.edges[:-1], np.arange(len(frames.stop))
    sums, columns = frames.sums[:, _CHANGE_CHANNELS], [frames.cues]
    now = _scaled(np.diff(sums, axis=0).astype(np.float32))
    for window in _CHANGE_WINDOWS:
        earlier = np.minimum(time.searchsorted(time - window), np.maximum(number - 1, 0))
        before = _scaled((sums[:-1] - sums[earlier]).astype(np.float32))
        after = _scaled((sums[time.searchsorted(time + window)] - sums[:-1]).astype(np.float32))
        pairs = ((before, after), (now, before), (now, after))
        columns += [(one @ other.transpose(0, 2, 1)).reshape(-1, 9) for one, other in pairs]
    return np.hstack(columns)


def segment_features(frames: Frames, cuts: Array, change: Array) -> tuple[Array, Array]:
    """For each run of frames between two cuts: channels of pitch classes, and a few plain numbers.

    change: the probability of a new chord at each cut but the last.
    """
    first, stop, time = cuts[:-1], cuts[1:], frames.edges
    is_clear = np.append(True, change[1:] > 0.5)
    clear, span = np.append(first[is_clear], stop[-1]), is_clear.cumsum() - 1
    own, whole = _scaled(frames.between(first, stop)), _scaled(frames.between(clear[:-1], clear[1:]))
    neighbours = np.pad(own[:, _CHANGE_CHANNELS], ((1, 1), (0, 0), (0, 0)))
    spans = np.pad(whole[:, [SOUNDING, DEEP_BASS]], ((1, 1), (0, 0), (0, 0)))
    around = frames.between(time.searchsorted(time[first] - 12), time[:-1].searchsorted(time[stop] + 12))
    lowest = np.minimum.reduceat(frames.lowest, first)
    channels = [
        own,
        whole[span],
        _scaled(frames.between(first, first + 1)[:, [SOUNDING, STRUCK_LOW]]),
        _scaled(frames.between(clear[:-1], clear[:-1] + 1)[span][:, [SOUNDING, STRUCK_LOW]]),
        np.eye(12, dtype=np.float32)[lowest % 12, None],
        neighbours[:-2],
        neighbours[2:],
        spans[span],
        spans[span + 2],
        _scaled(np.sqrt(around[:, [SOUNDING]])),
    ]
    lengths = [np.log(np.clip(ends, 0.1, 4)) for ends in (np.diff(time[cuts]), np.diff(time[clear])[span])]
    numbers = np.column_stack([*lengths, change, np.append(change[1:], 1)])
    return np.concatenate(channels, axis=1), numbers.astype(np.float32)
