"""How the top line, the bass and the voices between them move."""

import numpy as np

from earmark.core.arrays import Array, differences
from earmark.midi.hearing.passages import TOGETHER, Features, Line, Passages

# Unison, semitone, tone, third, fourth or fifth, tritone, sixth, seventh, octave, and beyond.
_STEPS = np.array([0, 1, 2, 3, 3, 4, 5, 4, 6, 6, 7, 7, 8, *[9] * 115])
_RECENT = 8


def features(heard: Passages) -> Features:
    notes, (top, bass) = heard.notes, heard.outer_lines
    deviation = np.sqrt(heard.mean(notes.passage, (notes.pitch - heard.mean_pitch) ** 2))
    beyond = np.maximum(np.abs(notes.pitch - 63) - 36, 0) / 6
    return {
        "top line": _movement(heard, top),
        "bass line": _movement(heard, bass),
        "voice leading": _voice_leading(heard),
        "register": np.column_stack([np.log(deviation + 1), heard.mean(notes.passage, np.minimum(beyond, 1))]),
    }


def _movement(heard: Passages, line: Line) -> Array:
    """The shares of its intervals, its mean leap, and how often it turns, or returns to the last pitch but one."""
    passage, step = line.passage, differences(line.height)
    within = passage[1:] == passage[:-1]
    passage, step = passage[1:][within], step[within]
    turns, returns = step[1:] * step[:-1] < 0, (step[1:] == -step[:-1]) & (step[1:] != 0)
    means = [
        heard.mean(passage, np.log1p(np.abs(step))),
        heard.mean(passage[1:], turns),
        heard.mean(passage[1:], returns),
    ]
    return np.column_stack([np.sqrt(heard.shares(passage, _STEPS[np.abs(step)], 10) + 0.005), *means])


def _voice_leading(heard: Passages) -> Array:
    """The shares of each note's distance from the nearest pitch among the few notes before its event."""
    notes, events, pitches = heard.notes, heard.events, heard.pitches.astype(np.int8)
    earlier = np.maximum(events.first - np.arange(1, _RECENT + 1)[:, None], 0)
    distance = np.abs(pitches[earlier].repeat(events.size, axis=1) - pitches).min(axis=0)
    clock = notes.clock
    follows = clock - clock[earlier[0]].repeat(events.size)
    chosen = (follows > TOGETHER) & (follows < 4)
    return np.sqrt(
        heard.shares(notes.passage[chosen], np.array([0, 1, 2, 3, 3, 4])[np.minimum(distance[chosen], 5)], 5) + 0.005
    )
