"""`python -m mimn_engine` is the `mimn` command."""

import sys

from mimn_engine.cli import main

if __name__ == "__main__":
    sys.exit(main())
