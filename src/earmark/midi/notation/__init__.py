"""Written music as it is played: MusicXML and music21's scores through music21, and ABC through abc2midi."""
