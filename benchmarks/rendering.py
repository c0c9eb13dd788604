"""The openings of MIDI files as sound, rendered by FluidSynth once and then kept."""

import subprocess
from pathlib import Path

import mido

SECONDS = 60


def rendered(file: Path, font: Path, folder: Path) -> Path:
    if not (sound := folder / f"{file.stem}.wav").exists():
        folder.mkdir(parents=True, exist_ok=True)
        opening, partial = sound.with_suffix(".mid"), sound.with_suffix(".part")
        _opening(file).save(opening)
        command = ["fluidsynth", "-niq", "-r", "22050", "-g", "0.3", "-T", "wav", "-F", partial, font, opening]
        subprocess.run(command, check=True, capture_output=True)
        partial.rename(sound)
    return sound


def _opening(file: Path) -> mido.MidiFile:
    """Every message of the first seconds, with a tick for each millisecond, and then an end to all sound."""
    track, now, written = mido.MidiTrack(), 0.0, 0
    for message in mido.MidiFile(file, clip=True):
        if (now := now + message.time) >= SECONDS:
            break
        if not message.is_meta:
            track.append(message.copy(time=round(1000 * now) - written))
            written = round(1000 * now)
    for channel in range(16):
        wait = 0 if channel else 1000 * SECONDS - written
        track.append(mido.Message("control_change", channel=channel, control=120, time=wait))
    return mido.MidiFile(ticks_per_beat=500, tracks=[track])
