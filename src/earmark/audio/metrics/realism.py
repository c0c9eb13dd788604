"""How far a set of clips is from a reference set, in a network's embedding."""

from functools import partial

from earmark.analysis import set_metrics
from earmark.audio import embeddings

_declare = partial(set_metrics.declare, "audio", "realism", catches="noise,low_pass,clipping")

_declare(
    "the VGGish embeddings of all windows of all clips",
    frechet="fad",
    suffix=None,
    statistic=embeddings.vggish_windows,
    model=embeddings.prepare_vggish,
)
_declare(
    "the CLAP embeddings of all 10 s windows of all clips",
    frechet="fad_clap",
    suffix="_clap",
    statistic=embeddings.clap_windows,
    model=embeddings.prepare_clap,
)
