"""Beats and bars from the notes alone, in seconds.

`accents` weighs each onset, `tracking` lays beats through them, and `downbeats` groups the beats into bars.
`fit` says whether a file needs any of that. Nothing is trained: docs/beats.md says how the constants were chosen.
"""
