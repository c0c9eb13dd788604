"""Whether a chart can be played, and how hard it is: the star rating, taiko's rules, and the time that it covers."""
