"""Find a Triton server: the one on PATH, or else NVIDIA's build from `nvidia-pytriton`."""

import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
from filelock import FileLock
from platformdirs import user_cache_path

from khgcn_models.errors import AspectmillError

_PYTRITON = "nvidia-pytriton==0.7.0"
_PYTHONS = ("3.11", "3.12", "3.13")  # those for which that release has a stub


@dataclass(frozen=True)
class Triton:
    program: Path
    environment: dict[str, str]

    @property
    def backends(self) -> Path:
        return self.program.resolve().parents[1] / "backends"

    @property
    def has_onnxruntime(self) -> bool:
        return (self.backends / "onnxruntime").is_dir()


def cache_folder() -> Path:
    return Path(os.environ.get("ASPECTMILL_CACHE") or user_cache_path("aspectmill"))


def find_triton(gpu: bool, say: Callable[[str], None]) -> Triton:
    if program := shutil.which("tritonserver"):
        return Triton(Path(program), dict(os.environ))

    python = sysconfig.get_python_version()
    if platform.system() != "Linux" or python not in _PYTHONS:
        raise AspectmillError(
            f"NVIDIA's Triton build needs Linux and Python {_PYTHONS[0]} to {_PYTHONS[-1]}. Put a "
            "`tritonserver` on PATH, or leave out --triton to run the model in process."
        )
    # The client's own release, so that both back ends give the same numbers.
    runtime = f"onnxruntime{'-gpu[cuda,cudnn]' if gpu else ''}=={onnxruntime.__version__}"
    folder = (
        cache_folder() / f"triton-py{python}-{'gpu' if gpu else 'cpu'}-{onnxruntime.__version__}"
    )
    server = folder / f"lib/python{python}/site-packages/pytriton/tritonserver"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        stub = server / "backends/python/triton_python_backend_stub"
        if not (stub.exists() and (folder / "bin/python").exists()):
            say(f"Installing Triton into {folder}. This happens once, and takes about 700 MB.")
            pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet"]
            _call([sys.executable, "-m", "venv", "--clear", str(folder)])
            _call([*pip, "--no-deps", _PYTRITON])  # only its server is used
            _call([*pip, "numpy<2", runtime])
            # Moved last, so that it marks a finished installation.
            (server / "python_backend_stubs" / python / stub.name).rename(stub)

    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    for name, first in (
        ("PATH", folder / "bin"),
        ("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR")),
    ):
        environment[name] = os.pathsep.join(filter(None, [str(first), environment.get(name)]))
    return Triton(server / "bin/tritonserver", environment)


def _call(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise AspectmillError(
            f"Triton could not be installed: {cause}\n"
            "Check the network and the free disk space, or put a `tritonserver` on PATH."
        )
