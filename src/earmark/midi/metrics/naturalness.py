"""How much one piece sounds like the reference's music."""

from earmark.core.arrays import distinct, ngram_codes
from earmark.core.builtin import metric
from earmark.core.calibration import UNGROUPED, Calibration
from earmark.core.errors import Undefined
from earmark.core.option import HUMAN
from earmark.midi.hearing import aspects
from earmark.midi.hearing.judge import FEWEST_SONGS, Judge
from earmark.midi.hearing.motifs import motif_share
from earmark.midi.hearing.passages import passages
from earmark.midi.piece import Piece

_SHORTEST_SECONDS = 8
_FIGURE = 6
_ENOUGH_NEW = 1 / 3
"""Of a piece's figures. Each passage of a loop may pass for music, but the piece as a whole does not."""


@metric(
    "midi",
    "naturalness",
    direction="higher",
    bounds=(0, 1),
    source="earmark",
    options=HUMAN,
    needs=(HUMAN.name,),
    model=aspects.ready,
    seconds=0.004,
    catches="wrong_notes,redrawn_pitches,markov_pitches,wrong_accompaniment,timing_jitter,bar_shuffle,looped_start",
    varies_with="tempo",
    checked_by="frechet",
)
def naturalness(piece: Piece, *, human: Calibration) -> float:
    """How much the piece sounds like the reference's music. A median piece of the reference scores about 0.7.

    Each passage of about 30 s is tested for wrong notes, jitter, aimless or looped form and other damage, by how far
    it leans that way beside the reference's own passages. Silence scores 0. A piece scores less if it is under 8 s,
    or if no motif returns in it, as one does in the reference's.
    """
    if UNGROUPED not in human.model:
        raise Undefined(f"the reference has under {FEWEST_SONGS} usable songs, or was saved without their features")
    try:
        heard = passages(piece)
    except Undefined:
        return 0.0
    score = Judge(**human.model[UNGROUPED]).score(aspects.passage_features(piece), motif_share(piece)[0])
    if len(figures := ngram_codes(heard.pitches, _FIGURE, 128)):
        score *= min(len(distinct(figures)) / len(figures) / _ENOUGH_NEW, 1) ** 2
    return score * heard.heard * min(heard.count * heard.seconds / _SHORTEST_SECONDS, 1)
