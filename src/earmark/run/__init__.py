"""From files to values: finding, pairing, planning and running."""
