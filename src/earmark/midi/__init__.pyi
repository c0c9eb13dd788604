from . import corruptions as corruptions
from . import metrics as metrics
from .chords import Chord as Chord
from .chords import recognize_chords as recognize_chords
from .piece import Piece as Piece
from .readers import read as read
from .smf import write as write
