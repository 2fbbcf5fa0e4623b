"""Everything that makes a bundle. Needs the `train` extra."""

import os

# The exporter's C++ side warns about every packed sequence, and reads this as torch loads.
os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
# oneDNN compiles a kernel for each shape, and batches of every length overflow its caches of 1,024.
for _cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "16384")
