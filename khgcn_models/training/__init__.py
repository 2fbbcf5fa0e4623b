"""Everything that makes a bundle. Needs the `train` extra."""

import os

# The exporter's C++ side warns about every packed sequence, and reads this as torch loads.
os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
