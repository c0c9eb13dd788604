"""How far a set of clips is from a reference set, in a network's embedding."""

from functools import partial

from earmark.audio import embeddings
from earmark.stats import diversity, set_metrics

_declare = partial(set_metrics.declare, "audio", "realism", catches="noise,low_pass,clipping,one_note")

_declare(embeddings.VGGISH, frechet="fad", suffix=None, varies_with="gain")
_declare(embeddings.CLAP, frechet="fad_clap", suffix="_clap")
_declare()
diversity.declare("audio")
