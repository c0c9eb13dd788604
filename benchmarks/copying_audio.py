"""How often the copy check finds a planted excerpt of audio, and how often it flags other pieces.

    python -m benchmarks.copying_audio rates FOLDER... [--half design|report] [--trials N] [--seed N]
    python -m benchmarks.copying_audio piano MIDI_FOLDER SOUNDFONT OUT [--songs N]
    python -m benchmarks.copying_audio scale FOLDER... [--hours N]

`rates` deals the songs into three folds, and holds out each in turn. A trial cuts 5 s from a training clip at any
sample, and splices it into 10 s of a held-out one. It is found if the item is flagged with that song as its source.
The songs alternate between two halves: the method was designed on one, and is reported on the other.
Changes of pitch or tempo alone need an ffmpeg with Rubber Band, and `piano` needs FluidSynth.
"""

import argparse
import io
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import fields
from functools import partial
from pathlib import Path

import av
import numpy as np
import soxr

import earmark
from benchmarks.copying import index_of, rows_of
from benchmarks.fit_hearing import files_of
from earmark.audio import Clip, copying
from earmark.audio.clip import sample_blocks
from earmark.audio.recognising import SUFFIXES
from earmark.core.sample import Sample, Shelf

RATE = 44_100
EXCERPT, HOST = 5 * RATE, 10 * RATE
FOLDS, FEW_SONGS = 3, 5
SILENCE = 1e-4


def samples_of(source):
    return np.concatenate(list(sample_blocks(earmark.audio.read(source), RATE)))


def song_of(name):
    """Clips of one song end in the second at which they were cut, as in `song_030.ogg`."""
    return re.sub(r"_\d{3}$", "", Path(name).stem)


def clips_in(folders, half=None):
    files = [str(file) for folder in folders for file in sorted(Path(folder).iterdir()) if file.suffix in SUFFIXES]
    songs = list(dict.fromkeys(map(song_of, files)))
    kept = {"design": songs[::2], "report": songs[1::2], None: songs}[half]
    clips = {file: samples_of(file) for file in files if song_of(file) in kept}
    return {file: samples for file, samples in clips.items() if samples.std() > SILENCE}


def cut(samples, length, random):
    first = random.integers(max(len(samples) - length, 0) + 1)
    return samples[first : first + length]


def noise(length, level, random, *, pink):
    """With a root mean square of `level`. Pink noise falls by 3 dB an octave from 20 Hz."""
    samples = random.normal(size=length)
    if pink:
        hertz = np.fft.rfftfreq(size := 1 << length.bit_length(), 1 / RATE)
        samples = np.fft.irfft(np.fft.rfft(samples, size) * (hertz >= 20) / np.sqrt(hertz.clip(20)))[:length]
    return (samples * level / samples.std()).astype(np.float32)


def as_mp3(samples):
    file = io.BytesIO()
    with av.open(file, "w", format="mp3") as container:
        stream = container.add_stream("libmp3lame", rate=RATE, layout="mono", bit_rate=64_000)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="fltp", layout="mono")
        frame.sample_rate = RATE
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return samples_of(file.getvalue())


def rubber_band(samples, setting):
    raw = ["-f", "f32le", "-ar", str(RATE), "-ac", "1"]
    command = ["ffmpeg", "-v", "error", *raw, "-i", "-", "-af", f"rubberband={setting}", *raw, "-"]
    return np.frombuffer(subprocess.run(command, input=samples.tobytes(), capture_output=True, check=True).stdout, "f4")


def planted(excerpt, host, random, *, gain=1, pink=None, below=20, mp3=False, rate=RATE, alone=False, change=None):
    """The noise covers the whole item, `below` decibels under the excerpt. `change` is given a random sign."""
    excerpt = gain * (change(excerpt, random.choice([-1, 1])) if change else excerpt)
    at = random.integers(len(host))
    samples = excerpt if alone else np.concatenate([host[:at], excerpt, host[at:]])
    if pink is not None:
        samples = samples + noise(len(samples), excerpt.std() * 10 ** (-below / 20), random, pink=pink)
    return Clip.from_samples(soxr.resample(as_mp3(samples) if mp3 else samples, RATE, rate), rate)


def pitch(semitones, samples, sign):
    return rubber_band(samples, f"pitch={2 ** (sign * semitones / 12)}")


def tempo(share, samples, sign):
    return rubber_band(samples, f"tempo={1 + sign * share}")


def speed(share, samples, sign):
    return soxr.resample(samples, RATE * (1 + sign * share), RATE)


QUIETER = 10 ** (-12 / 20)
TOGETHER = {"gain": QUIETER, "mp3": True}
DISGUISES = {
    "exact": {},
    "white noise 20 dB down": {"pink": False},
    "pink noise 20 dB down": {"pink": True},
    "64 kbit/s MP3": {"mp3": True},
    "12 dB quieter": {"gain": QUIETER},
    "white noise, MP3 and quieter": TOGETHER | {"pink": False},
    "pink noise, MP3 and quieter": TOGETHER | {"pink": True},
    "the excerpt alone": {"alone": True},
    "alone, with pink noise, MP3 and quieter": TOGETHER | {"pink": True, "alone": True},
    **{f"at {rate:,} Hz": {"rate": rate} for rate in (8000, 16_000, 48_000)},
    "pink noise 8 dB down": {"pink": True, "below": 8},
    **{f"pitch by {semitones} semitones": {"change": partial(pitch, semitones)} for semitones in (1, 2)},
    **{f"tempo by {share:.0%}": {"change": partial(tempo, share)} for share in (0.03, 0.1)},
    **{f"speed by {share:.0%}": {"change": partial(speed, share)} for share in (0.03, 0.1)},
}


def index_over(clips, names):
    return index_of(copying, ((name, Clip.from_samples(clips[name], RATE)) for name in names), song_of)


def folds(clips, random):
    """The names for training, and those held out."""
    songs = random.permutation(sorted(set(map(song_of, clips)))).tolist()
    for fold in range(FOLDS):
        held_out = [name for name in clips if song_of(name) in songs[fold::FOLDS]]
        yield [name for name in clips if name not in held_out], held_out


def rates(options):
    clips, random = clips_in(options.folders, options.half), np.random.default_rng(options.seed)
    others, found, thresholds = defaultdict(list), defaultdict(list), []
    for train, held_out in folds(clips, random):
        index, few = index_over(clips, train), index_over(clips, random.permutation(train)[:FEW_SONGS].tolist())
        thresholds.append(index.threshold)
        for name in held_out:
            fingerprint = copying.fingerprint(Clip.from_samples(clips[name], RATE))
            others["the other folds"].append(index.find(fingerprint))
            others[f"{FEW_SONGS} training clips"].append(few.find(fingerprint))
        for source in random.choice(train, options.trials // FOLDS):
            excerpt, host = cut(clips[source], EXCERPT, random), cut(clips[random.choice(held_out)], HOST, random)
            for name, disguise in DISGUISES.items():
                copy = index.find(copying.fingerprint(planted(excerpt, host, random, **disguise)))
                is_named = copy["source"] is not None and song_of(copy["source"]) == song_of(source)
                found[name].append([is_named and copy["flagged"], is_named])
    print(f"{len(clips)} clips; thresholds {thresholds}")
    for name, copies in others.items():
        flagged, sparse = sum(copy["flagged"] for copy in copies), sum("too_sparse" in copy for copy in copies)
        highest = sorted((copy["score"] for copy in copies), reverse=True)[:3]
        print(f"held out against {name}: {flagged} flagged, {sparse} too sparse, highest scores {highest}")
    for name, outcomes in found.items():
        print("{}: {:.1%} found, {:.1%} named, of {}".format(name, *np.mean(outcomes, axis=0), len(outcomes)))


def piano(options):
    """20 s from the 64th beat of each song, on one piano at 100 beats a minute and one velocity."""
    import pretty_midi

    options.out.mkdir(parents=True, exist_ok=True)
    for file in files_of(options.folder)[: options.songs]:
        score, instrument = pretty_midi.PrettyMIDI(), pretty_midi.Instrument(0)
        for start, length, key, _ in rows_of(earmark.midi.read(file)):
            if 0 <= (second := 0.6 * (start - 64)) < 20:
                instrument.notes.append(pretty_midi.Note(90, int(key), second, min(second + 0.6 * length, 20)))
        score.instruments.append(instrument)
        with tempfile.TemporaryDirectory() as folder:
            score.write(notes := f"{folder}/notes.mid")
            out = options.out / f"{Path(file).stem}.flac"
            command = ["fluidsynth", "-niq", "-g", "0.5", "-o", "synth.dynamic-sample-loading=1", "-F", out]
            subprocess.run([*command, options.soundfont, notes], check=True, capture_output=True)


def scale(options):
    """The training set is the clips' peaks, over and over, each time with their pitches exchanged in another way."""
    clips, random = clips_in(options.folders), np.random.default_rng(0)
    began = time.process_time()
    real = [copying.fingerprint(Clip.from_samples(samples, RATE)) for samples in clips.values()]
    hours = sum(map(len, clips.values())) / RATE / 3600
    print(f"fingerprints: {(time.process_time() - began) / hours:.1f} s an hour")
    rounds, shelf, entries = max(round(options.hours / hours), 1), Shelf(), []
    for number in range(rounds * len(real)):
        peaks = real[number % len(real)].copy()
        peaks[:, 1] = np.abs(peaks[:, 1] + 100 * random.integers(-3, 4, 80)[np.rint(peaks[:, 1] / 100).astype(int)])
        peaks[:, 1] = peaks[:, 1].clip(max=real[number % len(real)][:, 1].max())
        entries.append((f"{number:06}", f"{number % len(real)}", shelf.put(peaks)))
    # The real clips come last, so that theirs are the entries that a crowded key leaves out.
    entries += [(f"real {name}", str(at), shelf.put(real[at])) for at, name in enumerate(clips)]
    began = time.process_time()
    index = copying.COPYING.index.of(Sample.of(entries, shelf))
    size, hours = sum(getattr(getattr(index, entry.name), "nbytes", 0) for entry in fields(index)), hours * (rounds + 1)
    print(f"{hours:.0f} hours: indexed in {time.process_time() - began:.0f} s, {size / 1e6 / hours:.2f} MB an hour")
    spent, found = 0, 0
    for name, samples in clips.items():
        item = planted(cut(samples, EXCERPT, random), cut(samples, HOST, random)[::-1], random, pink=True)
        fingerprint, began = copying.fingerprint(item), time.process_time()
        copy = index.find(fingerprint)
        spent += time.process_time() - began
        found += copy["flagged"] and song_of(copy["source"]) == song_of(name)
    print(f"{1e3 * spent / len(clips):.0f} ms an item of 15 s; {found} of {len(clips)} found under pink noise")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("rates")
    command.set_defaults(run=rates)
    command.add_argument("folders", nargs="+")
    command.add_argument("--half", choices=["design", "report"])
    command.add_argument("--trials", type=int, default=150)
    command.add_argument("--seed", type=int, default=0)
    command = commands.add_parser("piano")
    command.set_defaults(run=piano)
    command.add_argument("folder")
    command.add_argument("soundfont")
    command.add_argument("out", type=Path)
    command.add_argument("--songs", type=int, default=120)
    command = commands.add_parser("scale")
    command.set_defaults(run=scale)
    command.add_argument("folders", nargs="+")
    command.add_argument("--hours", type=float, default=100)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
