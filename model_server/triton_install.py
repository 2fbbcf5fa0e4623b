"""Find a Triton server: the one on PATH, or else NVIDIA's build from `nvidia-pytriton`."""

import asyncio
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
from filelock import FileLock
from platformdirs import user_cache_path

from khgcn_models.errors import AspectmillError, reworded

_PYTRITON = "nvidia-pytriton==0.7.0"
# That release's back end needs numpy 1, and this is the last Python with a build of it.
_PYTHON = "3.12"
_REMEDY = "Check the network and the free disk space, or put a `tritonserver` on PATH."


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
    return Path(os.environ.get("ASPECTMILL_CACHE") or user_cache_path("aspectmill")).absolute()


def find_triton(gpu: bool, say: Callable[[str], None]) -> Triton:
    if program := shutil.which("tritonserver"):
        return Triton(Path(program), dict(os.environ))

    if platform.system() != "Linux":
        raise AspectmillError(
            "NVIDIA's Triton build needs Linux. Put a `tritonserver` on PATH, "
            "or leave out --triton to run the model in process."
        )
    # The client's own release, so that both back ends give the same numbers.
    runtime = f"onnxruntime{'-gpu[cuda,cudnn]' if gpu else ''}=={onnxruntime.__version__}"
    folder = cache_folder() / f"triton-{'gpu' if gpu else 'cpu'}-{onnxruntime.__version__}"
    server = folder / f"lib/python{_PYTHON}/site-packages/pytriton/tritonserver"
    # The user's own packages are for another Python, or another numpy.
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    environment["PYTHONNOUSERSITE"] = "1"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        stub = server / "backends/python/triton_python_backend_stub"
        if not stub.exists():
            size = "3 GB" if gpu else "500 MB"
            say(f"Installing Triton into {folder}. This happens once, and takes about {size}.")
            shutil.rmtree(folder, ignore_errors=True)
            asyncio.run(_install_python(folder))
            pip = [str(folder / "bin/python"), "-m", "pip", "install", "--quiet"]
            _call([*pip, "--no-deps", _PYTRITON], environment)  # only its server is used
            _call([*pip, "numpy<2", runtime], environment)
            # Moved last, so that it marks a finished installation.
            (server / "python_backend_stubs" / _PYTHON / stub.name).rename(stub)

    for name, first in (("PATH", folder / "bin"), ("LD_LIBRARY_PATH", folder / "lib")):
        environment[name] = os.pathsep.join(filter(None, [str(first), environment.get(name)]))
    return Triton(server / "bin/tritonserver", environment)


async def _install_python(folder: Path) -> None:
    import rattler  # a dependency on Linux only

    with (
        reworded("Triton's Python could not be installed from conda-forge", _REMEDY),
        tempfile.TemporaryDirectory(dir=folder.parent) as downloads,
    ):
        packages = await rattler.solve(
            ["conda-forge"],
            [f"python {_PYTHON}.*", "pip"],
            rattler.Gateway(Path(downloads)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(packages, folder, Path(downloads), show_progress=False)


def _call(command: list[str], environment: dict[str, str]) -> None:
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        cause = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise AspectmillError(f"Triton could not be installed: {cause}\n{_REMEDY}")
