"""Speed and agreement against peers. Run `python -m benchmarks --help`."""
