"""These tests need what tools/test-windows sets up."""

import os

collect_ignore_glob = [] if "HEARTH_WINDOWS_BUILD" in os.environ else ["*.py"]
