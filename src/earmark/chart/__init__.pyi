from . import corruptions as corruptions
from . import metrics as metrics
from .chart import Chart as Chart
from .formats import read_charts as read_charts
from .timing_map import TimingMap as TimingMap
