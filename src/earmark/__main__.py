from earmark.cli.main import program

raise SystemExit(program())
