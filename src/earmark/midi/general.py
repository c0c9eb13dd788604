"""General MIDI's instruments, as people and data sets name them. Programs count from 0, and 128 is the drums."""

import re
from functools import cache

from earmark.core.errors import InputError
from earmark.core.option import unknown
from earmark.core.parts import listed_names

Instruments = tuple[frozenset[int], ...]
"""For each instrument, the programs that may play it."""

_PROGRAMS = """
Acoustic Grand Piano, Bright Acoustic Piano, Electric Grand Piano, Honky-tonk Piano, Electric Piano 1,
Electric Piano 2, Harpsichord, Clavinet, Celesta, Glockenspiel, Music Box, Vibraphone, Marimba, Xylophone,
Tubular Bells, Dulcimer, Drawbar Organ, Percussive Organ, Rock Organ, Church Organ, Reed Organ, Accordion, Harmonica,
Tango Accordion, Acoustic Guitar (nylon), Acoustic Guitar (steel), Electric Guitar (jazz), Electric Guitar (clean),
Electric Guitar (muted), Overdriven Guitar, Distortion Guitar, Guitar Harmonics, Acoustic Bass, Electric Bass (finger),
Electric Bass (pick), Fretless Bass, Slap Bass 1, Slap Bass 2, Synth Bass 1, Synth Bass 2, Violin, Viola, Cello,
Contrabass, Tremolo Strings, Pizzicato Strings, Orchestral Harp, Timpani, String Ensemble 1, String Ensemble 2,
Synth Strings 1, Synth Strings 2, Choir Aahs, Voice Oohs, Synth Voice, Orchestra Hit, Trumpet, Trombone, Tuba,
Muted Trumpet, French Horn, Brass Section, Synth Brass 1, Synth Brass 2, Soprano Sax, Alto Sax, Tenor Sax, Baritone Sax,
Oboe, English Horn, Bassoon, Clarinet, Piccolo, Flute, Recorder, Pan Flute, Blown Bottle, Shakuhachi, Whistle, Ocarina,
Lead 1 (square), Lead 2 (sawtooth), Lead 3 (calliope), Lead 4 (chiff), Lead 5 (charang), Lead 6 (voice),
Lead 7 (fifths), Lead 8 (bass + lead), Pad 1 (new age), Pad 2 (warm), Pad 3 (polysynth), Pad 4 (choir), Pad 5 (bowed),
Pad 6 (metallic), Pad 7 (halo), Pad 8 (sweep), FX 1 (rain), FX 2 (soundtrack), FX 3 (crystal), FX 4 (atmosphere),
FX 5 (brightness), FX 6 (goblins), FX 7 (echoes), FX 8 (sci-fi), Sitar, Banjo, Shamisen, Koto, Kalimba, Bagpipe, Fiddle,
Shanai, Tinkle Bell, Agogo, Steel Drums, Woodblock, Taiko Drum, Melodic Tom, Synth Drum, Reverse Cymbal,
Guitar Fret Noise, Breath Noise, Seashore, Bird Tweet, Telephone Ring, Helicopter, Applause, Gunshot, Drums
"""
NAMES = tuple(name.strip() for name in _PROGRAMS.split(","))
_SORTS = {
    "piano": range(6),
    "acoustic piano, grand piano": (0, 1, 2, 3),
    "electric piano, e-piano, rhodes": (2, 4, 5),
    "keyboard, keys": (*range(8), *range(16, 21)),
    "chromatic percussion, mallets": range(8, 16),
    "organ": range(16, 21),
    "hammond organ, hammond": (16, 17, 18),
    "guitar": range(24, 32),
    "electric guitar": range(26, 32),
    "classical guitar": (24,),
    "bass": (*range(32, 40), 43),
    "electric bass, bass guitar": range(33, 38),
    "double bass, upright bass": (32, 43),
    "strings": (*range(40, 46), *range(48, 52)),
    "ensemble": range(48, 56),
    "voice, vocals, choir": (52, 53, 54, 85, 91),
    "synth choir": (54,),
    "brass": range(56, 64),
    "horn": (60,),
    "reed": range(64, 72),
    "pipe": range(72, 80),
    "woodwind, wind": range(64, 80),
    "synth lead": range(80, 88),
    "synth pad": range(88, 96),
    "synth effects, synth fx": range(96, 104),
    "synth, synthesizer, synthesiser": (38, 39, 50, 51, 54, 62, 63, *range(80, 104)),
    "ethnic": range(104, 112),
    "percussive": range(112, 120),
    "sound effects": range(120, 128),
    "drum kit, drum set": (128,),
    "percussion": (47, *range(112, 120), 128),
}
_SPELLINGS = {"saxophone": "sax", "clavi": "clavinet", "violoncello": "cello", "distorted": "distortion"}
_SPELLINGS |= {
    "fingered": "finger",
    "picked": "pick",
    "overdrive": "overdriven",
    "shehnai": "shanai",
    "saw": "sawtooth",
}


def parse_instruments(text: str) -> Instruments:
    if not (names := listed_names(text)):
        raise InputError(f"{text!r} names no instrument; write a list such as 'piano, electric bass, drums'")
    return tuple(dict.fromkeys(map(_programs, names)))


def _programs(name: str) -> frozenset[int]:
    if re.fullmatch(r"[-+]?\d{1,9}(\.0)?", name):
        if not 0 <= (number := int(float(name))) < len(NAMES):
            raise InputError(f"{name} is not a General MIDI program; they count from 0 to 127, and 128 is the drums")
        return frozenset({number})
    words = _words(name)
    if found := _known().get("".join(words)):
        return frozenset(found)
    # "Slap bass" and "clean electric guitar" are each the programs whose names have all of those words.
    if words and (found := [at for at, full in enumerate(NAMES) if set(words) <= set(_words(full))]):
        return frozenset(found)
    sorts = [sort for names in _SORTS for sort in names.split(", ")]
    raise InputError(unknown("instrument", name.lower(), [*sorts, *map(str.lower, NAMES)]))


@cache
def _known() -> dict[str, list[int]]:
    named = {name: [program] for program, name in enumerate(NAMES)}
    named |= {name: list(programs) for names, programs in _SORTS.items() for name in names.split(", ")}
    return {"".join(_words(name)): programs for name, programs in named.items()}


def _words(name: str) -> list[str]:
    """Without capitals, punctuation or plurals."""
    singular = (re.sub(r"(?<=ss)es$|(?<!s)s$", "", word) for word in re.findall(r"[^\W\d_]+|\d+", name.casefold()))
    return [_SPELLINGS.get(word, word) for word in singular]
