"""What the formats share: the order in which bars are played, and where their lines fall."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from earmark.core.errors import InputError

MAX_PLAYED_BARS = 100_000
INSTALL = 'in earmark\'s folder, run `pip install ".[notation]"`'


@dataclass
class Signs:
    """The signs on one bar that steer the player.

    times: how often the section that ends here is played; 0 if none does.
    endings: the passes on which the bar is played, if it lies under a bracket.
    jump: where to go back to after it, "start" or "segno".
    """

    opens: bool = False
    times: int = 0
    endings: set[int] = field(default_factory=set)
    segno: bool = False
    coda: bool = False
    to_coda: bool = False
    fine: bool = False
    jump: str = ""


def playing_order(bars: Sequence[Signs]) -> list[int]:
    """The bars' indices with repeats played out. After a da capo or dal segno, only last endings are taken."""
    last_pass = _last_passes(bars)
    order: list[int] = []
    jumped: set[int] = set()
    at, section, turn, returning = 0, 0, 1, False
    for _ in range(MAX_PLAYED_BARS + 1):
        if at == len(bars):
            return order
        bar = bars[at]
        past_endings = at and bars[at - 1].endings and not bar.endings
        if at != section and (bar.opens or past_endings):
            section, turn = at, 1
        if bar.endings and (last_pass[at] if returning else turn) not in bar.endings:
            at += 1
            continue
        order.append(at)
        if bar.times and not returning and turn < max(bar.times, last_pass[at]):
            at, turn = section, turn + 1
        elif returning and bar.fine:
            return order
        elif returning and bar.to_coda and (coda := _next(bars, "coda", at + 1)) is not None:
            at, section, turn, returning = coda, coda, 1, False
        elif bar.jump and at not in jumped:
            jumped.add(at)
            target = _next(bars, "segno", 0) if bar.jump == "segno" else 0
            if target is None:
                raise InputError(f"bar {at + 1} goes back to a segno, and the score has none")
            at, returning = target, True
        else:
            returning = returning and at not in jumped
            at += 1
            if bar.times and not bar.endings:
                section, turn = at, 1
    raise InputError(f"too long: with its repeats it has more than {MAX_PLAYED_BARS:,} bars")


def _next(bars: Sequence[Signs], sign: str, first: int) -> int | None:
    return next((at for at in range(first, len(bars)) if getattr(bars[at], sign)), None)


def _last_passes(bars: Sequence[Signs]) -> list[int]:
    """For each bar under a bracket, the highest number on that bracket and those that follow it directly."""
    passes = [0] * (len(bars) + 1)
    for at in reversed(range(len(bars))):
        if bars[at].endings:
            passes[at] = max(*bars[at].endings, passes[at + 1])
    return passes


def time_signatures(bars: Iterable[tuple[int, int, int, int]], resolution: int) -> Iterator[tuple[int, int, int]]:
    """Signatures that keep the downbeats in place, from each played bar's start, length, numerator and denominator.

    One is stated again after a pickup or an odd bar, which it cuts short. A bar split by a repeat sign needs none.
    """
    since, current = 0, None
    for start, length, *meter in bars:
        full = 4 * resolution * meter[0] / meter[1]
        if meter != current or (length >= full and (start - since) % full):
            since, current = start, meter
            yield start, meter[0], meter[1]
