from . import corruptions as corruptions
from . import metrics as metrics
from .beats import track_beats as track_beats
from .clip import Clip as Clip
from .controls import Controls as Controls
from .readers import read as read
