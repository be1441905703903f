"""``python -m smallball``."""

from .cli import main

raise SystemExit(main())
