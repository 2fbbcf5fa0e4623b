"""What this machine has to run a model on."""

import os
import shutil
import subprocess

from loky import cpu_count


def core_count() -> int:
    """The cores that this process may use, within a container's CPU limit."""
    return int(cpu_count())


def gpu_present() -> bool:
    program = shutil.which("nvidia-smi")
    if program is None or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    listing = subprocess.run([program, "--list-gpus"], capture_output=True, check=False)
    return listing.returncode == 0 and b"GPU" in listing.stdout
