"""Which instruments play, whether they play as those instruments do, and what the drums do."""

import numpy as np

from earmark.midi.hearing.form import recurrence
from earmark.midi.hearing.passages import Features, Passages

# General MIDI's sixteen banks as: keys, guitars, basses, strings and voices, winds, synthesisers, rarities, effects.
_FAMILIES = np.repeat([0, 6, 0, 1, 2, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7], 8)
_BASS = 2
# The lowest and highest usual pitch of each bank.
_RANGES = np.repeat(
    [(21, 108), (53, 108), (24, 96), (40, 88), (23, 60), (28, 100), (28, 100), (34, 86), (34, 91), (55, 103)]
    + [(24, 108)] * 3
    + [(43, 91), (36, 96), (0, 127)],
    8,
    axis=0,
)
# Kick, snare and clap, hi-hat and ride, toms, crashes, and all other percussion.
_DRUMS = np.full(128, 5)
for _number, _keys in enumerate(
    [(35, 36), (37, 38, 39, 40), (42, 44, 46, 51, 59), (41, 43, 45, 47, 48, 50), (49, 52, 55, 57)]
):
    _DRUMS[list(_keys)] = _number


def features(heard: Passages) -> Features:
    notes, drums = heard.notes, heard.drums
    family, (low, high) = _FAMILIES[notes.program], _RANGES.take(notes.program, axis=0).T
    outside = np.maximum(np.maximum(low - notes.pitch, notes.pitch - high) - 3, 0) / 5
    lowest = notes.pitch < heard.mean_pitch - 12
    programs = heard.shares(notes.passage, notes.program, 128)
    has_drums = np.minimum(heard.counts(drums.passage) / heard.seconds, 1)
    kit = np.sqrt(heard.shares(drums.passage, _DRUMS[drums.pitch], 6))
    steady = recurrence(heard, drums).max(axis=1) if len(drums.time) else has_drums
    return {
        "families": np.sqrt(heard.shares(notes.passage, family, 8)),
        "instruments": -np.log((programs**2).sum(axis=1)),
        "out of range": np.sqrt(heard.mean(notes.passage, np.minimum(outside, 1)) + 0.002),
        "bass below": heard.mean(notes.passage[lowest], family[lowest] == _BASS),
        "drums": np.column_stack([np.ones(heard.count), kit, steady]) * has_drums[:, None],
    }
