"""Every set of weights that earmark can use."""

from earmark.models import aesthetics, beatnet, chord_encoder, clap, madmom, madmom_chords, vggish

CATALOGUE = {
    model.WEIGHTS.name: model.WEIGHTS
    for model in (chord_encoder, madmom, madmom_chords, beatnet, clap, vggish, aesthetics)
}
