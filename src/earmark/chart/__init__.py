"""Rhythm-game charts."""
