"""Audio files, through FFmpeg (PyAV)."""

import io
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from earmark.audio.clip import BLOCK, HELD_SECONDS, Clip, check_format, resample, to_mono
from earmark.audio.containers import Framing, Stretch, examine, is_partial_mp3_frame, mp3_frame_count
from earmark.core.arrays import Array
from earmark.core.errors import InputError, explain

# Only containers that hold their own sound: playlists and concat lists name other files and addresses.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "nistsphere,ogg,sox,tak,tta,voc,w64,wav,wv"
)
_COUNTS_SAMPLES = ("ape", "au", "flac", "tta", "wv")
_GUESSES_DURATION = ("aac", "ac3", "eac3", "loas", "mp3")
_ID3V1_BYTES = 128
_ROUNDING = 1e-4  # Seconds.
_LARGEST_PADDING = 2**13  # Samples that a codec may add, and its decoder drop.
_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def read_file(source: str | bytes) -> Clip:
    """Decode a path or a file's bytes to the end, so that damage is found before anything is scored."""
    decoder, length, held = Decoder(source), 0, []
    for block in decoder:
        length += len(block)
        held.append(block)
        if isinstance(source, str) and length > HELD_SECONDS * decoder.rate:
            held.clear()
    if not length:
        raise InputError("no samples")
    samples = np.concatenate(held) if held else Decoder(source)
    return Clip(samples, decoder.rate, length, repairs=tuple(dict.fromkeys(decoder.repairs)))


class Decoder:
    """Yields blocks of mono samples, all at the rate that the file starts with, and fills in `rate` and `repairs`."""

    def __init__(self, source: str | bytes) -> None:
        self.source, self.rate = source, 0
        self.repairs: list[str] = []

    def __iter__(self) -> Iterator[Array]:
        length = 0
        with _opened(self.source) as file:
            framing = examine(file)
            self.repairs += framing.repairs
            if len(framing.parts) > 1:
                self.repairs.append(f"it joins {len(framing.parts)} streams, which were read one after another")
            frames = chain.from_iterable(_frames(part, framing, self.repairs) for part in framing.parts)
            for rate, run in groupby(_mono_blocks(frames), itemgetter(0)):
                self.rate = self.rate or rate
                if rate != self.rate:
                    self.repairs.append(f"a part at {rate:,} Hz was resampled to {self.rate:,} Hz")
                for block in resample(map(itemgetter(1), run), rate, self.rate):
                    length += len(block)
                    check_format(self.rate, length, 1)
                    yield block


@contextmanager
def _opened(source: str | bytes) -> Iterator[Stretch]:
    import av

    try:
        if isinstance(source, str) and not stat.S_ISREG(Path(source).stat().st_mode):
            raise InputError("not a regular file")
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            if not (size := file.seek(0, io.SEEK_END)):
                raise InputError("empty file (0 bytes)")
            yield Stretch(file, 0, size)
    except av.FFmpegError as error:
        raise InputError(f"damaged, truncated or not audio (FFmpeg says: {error.strerror})") from error
    except OSError as error:
        raise InputError(f"cannot be read: {explain(error)}") from error


@dataclass
class _Tally:
    """What became of one stream's packets.

    first, last: packets. last_failed: whether the last could not be decoded. seconds: the sound that came out.
    """

    packets: int = 0
    skipped: int = 0
    decoded_bytes: int = 0
    first: Any = None
    last: Any = None
    last_failed: bool = False
    seconds: float = 0.0

    def count(self, packet: Any, *, failed: bool) -> None:
        if packet.size:
            self.packets, self.skipped = self.packets + 1, self.skipped + failed
            self.decoded_bytes += 0 if failed else packet.size
            self.first, self.last, self.last_failed = packet if self.first is None else self.first, packet, failed

    def count_holes(self, size: int) -> None:
        """FFmpeg passes over broken ADTS frames in silence, so their bytes tell how many there were."""
        if self.decoded_bytes:
            lost = size - self.first.pos - self.decoded_bytes - _ID3V1_BYTES
            unseen = max(round(lost * (self.packets - self.skipped) / self.decoded_bytes) - self.skipped, 0)
            self.packets, self.skipped = self.packets + unseen, self.skipped + unseen

    @property
    def missing_seconds(self) -> float:
        """By how much the packets' time stamps run ahead of the sound."""
        if self.first.pts is None or self.last.pts is None:
            return 0.0
        return float((self.last.pts + (self.last.duration or 0) - self.first.pts) * self.last.time_base) - self.seconds


def _frames(part: Stretch, framing: Framing, repairs: list[str]) -> Iterator[Any]:
    """The decoded frames of one stream. Raises at its end if too much of it is missing."""
    import av

    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
    if part.at(8, 4) == b"WAVE":
        options["ignore_length"] = f"{not framing.sized:d}"
        options["max_probe_packets"] = "1"  # Searching PCM for a hidden codec takes longer than decoding it.
    with av.open(part, "r", container_options=options) as container:
        track, kind, tally = _sound_track(container, repairs), container.format.name, _Tally()
        codec = track.codec_context
        declared = float((track.duration or 0) * track.time_base) if framing.sized else 0.0
        if codec.rate and kind not in _GUESSES_DURATION:
            check_format(codec.rate, int(declared * codec.rate), codec.channels)
        for packet in container.demux(track):
            try:
                frames = packet.decode()
            except av.FFmpegError:
                tally.count(packet, failed=True)
                continue
            # FFmpeg drops the MP3 frame that follows an ID3v1 tag, with no error.
            tally.count(packet, failed=not frames and bytes(packet).startswith(b"TAG"))
            for frame in frames:
                tally.seconds += frame.samples / frame.sample_rate
                yield frame
        if _is_cut(kind, tally, part, framing, declared):
            raise InputError(f"truncated or damaged: only {tally.seconds:.1f} s of its sound can be decoded")
        if kind == "aac":
            tally.count_holes(part.size)
        if tally.skipped > max(2, tally.packets // 100):
            raise InputError(f"damaged: {tally.skipped:,} of its {tally.packets:,} packets cannot be decoded")
        # In a bare stream of frames, a long hole is only a packet or two, so its bytes must tell.
        if kind in _GUESSES_DURATION and part.size - tally.decoded_bytes > max(2**13, part.size // 20):
            raise InputError(f"damaged: only {tally.decoded_bytes:,} of its {part.size:,} bytes can be decoded")
        if tally.skipped:
            repairs.append(f"skipped {tally.skipped:,} of its {tally.packets:,} packets, which cannot be decoded")
        elif tally.seconds and kind == "mp3" and is_partial_mp3_frame(bytes(tally.last), codec.rate):
            repairs.append("its last MP3 frame is incomplete, so sound may be missing")
        elif tally.seconds and tally.missing_seconds * codec.rate > _LARGEST_PADDING:
            repairs.append(f"gaps of {tally.missing_seconds:.1f} s in its time stamps were closed")


def _is_cut(kind: str, tally: _Tally, part: Stretch, framing: Framing, declared: float) -> bool:
    if kind == "mp3":
        return tally.packets < mp3_frame_count(part) - 2  # Encoders differ on which frames they count.
    if kind in _COUNTS_SAMPLES and declared and tally.seconds < declared + _ROUNDING:
        return tally.seconds < declared - _ROUNDING
    # With no length declared, FFmpeg drops broken FLAC frames in silence.
    if (
        kind == "flac"
        and tally.seconds
        and (tally.missing_seconds > _ROUNDING or tally.last.pos + tally.last.size < part.size)
    ):
        return True
    return tally.last_failed and not framing.whole


def _sound_track(container: Any, repairs: list[str]) -> Any:
    """The track that a player starts with, set up for decoding."""
    tracks = container.streams.audio
    if not tracks:
        raise InputError("it has no audio track")
    track = max(tracks, key=lambda track: bool(track.disposition & type(track.disposition).default))
    if len(tracks) > 1:
        repairs.append(f"only track {tracks.index(track) + 1} of its {len(tracks)} audio tracks was read")
    if track.codec_context is None:
        raise InputError("FFmpeg has no decoder for its audio codec")
    track.codec_context.thread_count = 1
    if track.codec_context.name == "flac":
        track.codec_context.options = {"err_detect": "crccheck+explode"}
    return track


def _mono_blocks(frames: Iterable[Any]) -> Iterator[tuple[int, Array]]:
    """The rate and samples of each block. Frames are gathered first, since converting each alone is slow."""
    import av

    for (rate, channels, _), run in groupby(frames, lambda f: (f.sample_rate, f.layout.nb_channels, f.format.name)):
        check_format(rate, 0, channels)
        gathered = av.AudioFifo()
        for frame in run:
            frame.pts = None
            gathered.write(frame)
            while gathered.samples >= BLOCK:
                yield rate, to_mono(_columns(gathered.read(BLOCK)))
        if gathered.samples:
            yield rate, to_mono(_columns(gathered.read()))


def _columns(frame: Any) -> Array:
    """A frame's samples, with a column for each channel."""
    dtype, channels = _TYPES[frame.format.packed.name], frame.layout.nb_channels
    if frame.format.is_planar:
        return np.stack([np.frombuffer(plane, dtype, frame.samples) for plane in frame.planes]).T
    return np.frombuffer(frame.planes[0], dtype, frame.samples * channels).reshape(-1, channels)
