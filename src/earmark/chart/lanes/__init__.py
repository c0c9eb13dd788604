"""Games with lanes, such as StepMania and osu!mania: their rows, feet, rules and faults."""
