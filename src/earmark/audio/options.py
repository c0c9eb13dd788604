"""The options of audio, and the inputs that its metrics can ask for."""

from earmark.audio.recognising import SUFFIXES
from earmark.controls import inputs as controls
from earmark.core.metric import REF, Input
from earmark.core.option import Option, absolute_if_file
from earmark.core.parts import SPAN
from earmark.midi.kind import Midi
from earmark.models import precision
from earmark.models.device import device_name

TRACKER = Option("tracker", "madmom", "the beat tracker's weights", choices=("madmom", "beatnet"), signed=False)
CAPTION = Option("caption", None, "the prompt of every clip that the manifest gives none", signed=False)
SAMPLE_RATE = Option("sample_rate", None, "the rate of arrays that are given without one", parse=int, signed=False)
CLAP_MODEL = Option(
    "clap_model", "laion/clap-htsat-fused", "a CLAP checkpoint's name or folder", settle=absolute_if_file, signed=False
)
LEVEL = Option(
    "level",
    "peak",
    "peak scales clips to -1 dBFS before CLAP, aesthetics or an encoder; raw does not",
    choices=("peak", "raw"),
)
_PRECISION = "auto is bfloat16 on a CPU that is faster at it, and else float32"
CLAP_PRECISION = Option("clap_precision", "auto", _PRECISION, choices=precision.CHOICES, signed=False)
AESTHETICS_PRECISION = Option("aesthetics_precision", "auto", _PRECISION, choices=precision.CHOICES, signed=False)
FAD_PROTOCOL = Option("fad_protocol", "google", "how VGGish embeds clips for fad", choices=("google", "fadtk"))
VGGISH_WEIGHTS = Option(
    "vggish_weights", None, "torchvggish's checkpoint (default: fetched)", settle=absolute_if_file, signed=False
)
LAYER = Option("layer", None, "the layer of an encoder that --embedding names, from 0 (default: the last)", parse=int)
TRUST_REMOTE_CODE = Option("trust_remote_code", False, "let that encoder run its own Python code", signed=False)
DEVICE = Option("device", "auto", "where networks run, such as cpu, cuda or cuda:1", settle=device_name, signed=False)
OPTIONS = (
    SPAN,
    TRACKER,
    CAPTION,
    SAMPLE_RATE,
    CLAP_MODEL,
    CLAP_PRECISION,
    LEVEL,
    AESTHETICS_PRECISION,
    FAD_PROTOCOL,
    VGGISH_WEIGHTS,
    LAYER,
    TRUST_REMOTE_CODE,
    DEVICE,
)

CONTROL = Input(
    "control", REF.lacking, ("control",), stand_in="ref", suffixes=(".npz", *SUFFIXES, ".beats", *Midi.suffixes)
)
"""A `Controls`, or a `Clip` to take them from."""
TEXT = Input("text", "no prompt was given: use --manifest, --caption, or a .txt file beside each clip")
INPUTS = (REF._replace(stand_in="control"), CONTROL, TEXT, *controls.INPUTS)
