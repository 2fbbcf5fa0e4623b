"""`aspectmill serve`: write the model repository, then become the Triton server."""

import hashlib
import os
import socket
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from filelock import FileLock

from khgcn_models.bundle import SHIPPED, Bundle, open_bundle
from khgcn_models.errors import AspectmillError
from model_server.hardware import core_count, gpu_present
from model_server.repository import PYTHON_FILES, Placement, model_config, write_repository
from model_server.triton_install import cache_folder, find_triton


def serve(
    models: Sequence[Path],
    say: Callable[[str], None],
    *,
    host: str,
    grpc_port: int,
    http_port: int | None,
    metrics_port: int | None,
) -> NoReturn:
    """Triton replaces this process, so signals reach it and it cannot be left behind."""
    bundles = _bundles(models)
    listeners = []
    for service, port in {"grpc": grpc_port, "http": http_port, "metrics": metrics_port}.items():
        listeners.append(f"--allow-{service}={'true' if port else 'false'}")
        if port:
            _check_free(host, port, service)
            listeners += [f"--{service}-address={host}", f"--{service}-port={port}"]

    gpu = gpu_present()
    triton = find_triton(gpu, say)
    repository = _cached_repository(bundles, Placement(triton.has_onnxruntime, gpu, core_count()))
    labels = ", ".join(bundle.label for bundle in bundles)
    say(f"Starting Triton on the {'GPU' if gpu else 'CPU'} with {labels}. Stop it with Ctrl-C.")
    say(f"Once it is ready, give other commands: --triton {host}:{grpc_port}")
    command = [
        str(triton.program),
        f"--model-repository={repository}",
        "--disable-auto-complete-config",
        "--exit-timeout-secs=5",
        *listeners,
    ]
    if triton.backends.is_dir():
        command.append(f"--backend-directory={triton.backends}")
    os.execve(triton.program, command, triton.environment)


def write_gpu_repository(models: Sequence[Path], folder: Path) -> None:
    """For a server elsewhere, so this machine's hardware has no say."""
    write_repository(_bundles(models), Placement(native=True, gpu=True, cores=1), folder)


def _bundles(models: Sequence[Path]) -> list[Bundle]:
    opened = map(open_bundle, (SHIPPED, *models))
    return list({bundle.manifest.fingerprint: bundle for bundle in opened}.values())


def _check_free(host: str, port: int, service: str) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise AspectmillError(
            f"Triton cannot listen on {host}:{port}: {os.strerror(error.errno or 0).lower()}. "
            f"Stop what is using it, or choose another --{service}-port or --host."
        ) from None


def _cached_repository(bundles: Sequence[Bundle], placement: Placement) -> Path:
    """Named after its content, so that servers can share it and none sees it change."""
    content = [model_config(bundle, placement).encode() for bundle in bundles]
    content += [path.read_bytes() for path in PYTHON_FILES.values()]
    folder = cache_folder() / f"models-{hashlib.sha256(b''.join(content)).hexdigest()[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                write_repository(bundles, placement, Path(scratch, "models"))
                Path(scratch, "models").rename(folder)
    return folder
