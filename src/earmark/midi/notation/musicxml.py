"""MusicXML files, plain or compressed."""

import io
import warnings
import zipfile
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from earmark.core.errors import InputError, explain
from earmark.core.files import check_size
from earmark.core.text import decode
from earmark.midi.notation.layout import INSTALL
from earmark.midi.piece import Piece

MAX_BYTES = 32 * 2**20
_CONTAINER = "META-INF/container.xml"
_SILENT = {"harmony", "figured-bass", "print", "lyric", "beam", "stem", "slur", "articulations"}
_STEPS = "CCDDEFFGGAAB"
_JUMPS = {"dacapo": "D.C.", "dalsegno": "D.S.", "fine": "Fine"}


def parse(data: bytes) -> Piece:
    """The piece in the bytes of a .musicxml or .mxl file."""
    check_size(len(data), MAX_BYTES)
    root = _tree(_unzipped(data) if data.startswith(b"PK") else data)
    if root.tag == "score-timewise":
        raise InputError("timewise MusicXML is not read; save it as partwise, as notation programs do")
    if root.tag != "score-partwise":
        raise InputError(f"not MusicXML: its outer element is <{root.tag}>")
    try:
        from music21.musicxml.xmlToM21 import MusicXMLImporter
    except ImportError as error:
        raise InputError(f"MusicXML needs music21; {INSTALL}") from error
    from earmark.midi.notation import streams

    listed = {part.get("id"): part for part in root.iter("score-part")}
    try:
        for part in root.findall("part"):
            if part.get("id") not in listed:
                raise InputError(f"the part {part.get('id')!r} is not in the part list")
            _keep_what_sounds(part)
            _pitch_drums(part, listed[part.get("id")])
            _spell_jumps(part)
            _sound_ties(part)
        with warnings.catch_warnings(action="ignore"):
            importer: Any = MusicXMLImporter()
            importer.xmlRootToScore(root, importer.stream)
    except InputError:
        raise
    except Exception as error:  # music21 raises whatever a wrong value happens to cause.
        raise InputError(f"damaged MusicXML ({explain(error)})") from error
    return streams.played(importer.stream)


def _tree(data: bytes) -> Element:
    text = decode(data).lstrip()
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which no score needs")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"not well-formed XML ({error})") from error


def _unzipped(data: bytes) -> bytes:
    """The score that the archive's container names, or else its only one."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            if _CONTAINER in names:
                roots = _tree(_member(archive, _CONTAINER)).findall(".//{*}rootfile")
                scores = [root.get("full-path", "") for root in roots[:1]]
            else:
                scores = [name for name in names if name.lower().endswith((".xml", ".musicxml"))]
            if len(scores) != 1 or scores[0] not in names:
                raise InputError(f"the archive has no score that its {_CONTAINER} names")
            return _member(archive, scores[0])
    except InputError:
        raise
    except Exception as error:  # A damaged archive can raise nearly anything.
        raise InputError(f"a damaged .mxl archive ({explain(error)})") from error


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    check_size(entry.file_size, MAX_BYTES)
    # Python unpacks the other methods whole, whatever size is asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("an .mxl archive must be compressed with deflate")
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _keep_what_sounds(part: Element) -> None:
    """music21 would play cue notes, and spends much of its time on what is only printed."""
    for measure in part:
        if measure.find("note/cue") is not None:
            measure[:] = [_without_cue(child) for child in measure if not _is_timeless_cue(child)]
    for parent in [*part, *part.iter("note"), *part.iter("notations")]:
        parent[:] = [child for child in parent if child.tag not in _SILENT]


def _is_timeless_cue(note: Element) -> bool:
    return note.find("cue") is not None and (note.find("chord") is not None or note.find("grace") is not None)


def _without_cue(note: Element) -> Element:
    if note.find("cue") is not None:
        note[:] = [
            Element("rest"),
            *(child for child in note if child.tag not in ("cue", "pitch", "unpitched", "rest")),
        ]
    return note


def _pitch_drums(part: Element, listing: Element) -> None:
    """music21 keeps one instrument for a whole kit, so each stroke is given the pitch of its own drum."""
    drums = {drum.get("id"): drum.findtext("midi-unpitched") for drum in listing.iter("midi-instrument")}
    for note in part.iter("note"):
        if (place := note.find("unpitched")) is None:
            continue
        named = note.find("instrument")
        if number := next(iter(drums.values()), None) if named is None else drums.get(named.get("id")):
            octave, degree = divmod(int(number) - 1, 12)
            place.clear()
            place.tag = "pitch"
            SubElement(place, "step").text = _STEPS[degree]
            SubElement(place, "alter").text = str(degree - _STEPS.index(_STEPS[degree]))
            SubElement(place, "octave").text = str(octave - 1)


def _spell_jumps(part: Element) -> None:
    """Players follow a <sound>'s attributes. music21 reads only the printed words and signs, so those are added."""
    for measure in part:
        for name in [name for sound in measure.iter("sound") for name, said in sound.items() if said != "no"]:
            if name in ("segno", "coda", "tocoda", *_JUMPS):
                sign = SubElement(SubElement(measure, "direction"), "direction-type")
                if name in ("segno", "coda"):
                    SubElement(sign, name)
                else:
                    SubElement(sign, "words").text = _JUMPS.get(name, "To Coda")


def _sound_ties(part: Element) -> None:
    """Players also hold a tie that is only drawn."""
    for note in part.iter("note"):
        if note.find("tie") is None:
            note.extend([Element("tie", type=drawn.get("type", "")) for drawn in note.findall("notations/tied")])
