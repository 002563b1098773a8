"""`python -m grazing_core` is the `grazing` command."""

from grazing_core.cli import main

raise SystemExit(main())
