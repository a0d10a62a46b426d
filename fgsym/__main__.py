"""`python -m fgsym`."""

import sys

from fgsym.cli import main

sys.exit(main())
