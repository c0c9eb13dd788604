"""How far a set of clips is from a reference set, in a network's embedding."""

from functools import partial

from earmark.analysis.frechet import frechet_of_samples
from earmark.audio import embeddings
from earmark.core.registry import metric
from earmark.core.sample import Sample

realism = partial(metric, "audio", "realism", direction="lower", bounds=(0, None), source="Kilgour et al. 2019")


@realism(statistic=embeddings.vggish_windows, model=embeddings.prepare_vggish, catches="noise,low_pass,clipping")
def fad(generated: Sample, reference: Sample) -> float:
    """Fréchet distance between Gaussians fitted to the VGGish embeddings of all windows of each set.

    It is biased upwards on small sets, so compare only sets of one size.
    """
    return frechet_of_samples(generated, reference)


@realism(statistic=embeddings.clap_windows, model=embeddings.prepare_clap, catches="noise,low_pass,clipping")
def fad_clap(generated: Sample, reference: Sample) -> float:
    """`fad` on the CLAP embeddings of 10 s windows."""
    return frechet_of_samples(generated, reference)
