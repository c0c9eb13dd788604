"""Every set of weights that earmark can use."""

from earmark.models import chord_encoder

CATALOGUE = {weights.name: weights for weights in (chord_encoder.WEIGHTS,)}
