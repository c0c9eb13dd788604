from earmark.cli.main import main

raise SystemExit(main())
