"""What a generator can be asked to follow, and how closely an answer does. MIDI and audio share all of it."""
