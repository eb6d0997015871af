#!/usr/bin/env python3
"""Average the results of `invert --output`. docs/analysis.md is the manual, and analysis/ the implementation."""

import sys

from environment import require_packages

if __name__ == "__main__":
    require_packages("h5py", "matplotlib", "numpy", "pyerrors", "scipy")
    from analysis.command_line import main

    sys.exit(main(sys.argv[1:]))
