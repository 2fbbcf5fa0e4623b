"""Which model to run, for which categories, and where."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from khgcn_models.bundle import FLOAT_GRAPH, INT8_GRAPH, SHIPPED, Bundle, open_bundle
from khgcn_models.scheme import DEFAULT_SCHEME, load_scheme
from model_server.hardware import gpu_present

if TYPE_CHECKING:
    from khgcn_models.inference import Backend
    from khgcn_models.miner import Miner

Folders = Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class ModelChoice:
    """Holds only settings, so that it can be sent to a worker on another machine."""

    scheme: tuple[tuple[str, str], ...]
    models: tuple[Path, ...] = ()
    triton: str | None = None
    threads: int = 0  # for the model in process; 0 uses every core

    @classmethod
    def of(
        cls, categories: str = DEFAULT_SCHEME, models: Folders = (), triton: str | None = None
    ) -> "ModelChoice":
        folders = tuple(Path(model).absolute() for model in models)
        return cls(tuple(load_scheme(categories).items()), folders, triton)

    def bundle(self) -> Bundle:
        """A bundle that does the whole job replaces those before it, the shipped one first."""
        return [open_bundle(folder) for folder in self.models or (SHIPPED,)][-1]

    def backend(self, bundle: Bundle) -> "Backend":
        if self.triton:
            from model_server.triton_backend import TritonBackend

            return TritonBackend(self.triton, bundle)

        from khgcn_models.onnx_backend import OnnxBackend, has_cuda

        if has_cuda() and gpu_present():
            return OnnxBackend(bundle.folder / FLOAT_GRAPH, gpu=0, threads=self.threads)
        return OnnxBackend(bundle.folder / INT8_GRAPH, threads=self.threads)


@lru_cache(maxsize=2)
def load_miner(choice: ModelChoice) -> "Miner":
    """Loaded once per process: some Beam runners set a DoFn up again for every partition."""
    from khgcn_models.miner import Miner  # a driver that mines nothing need not load spaCy

    bundle = choice.bundle()
    return Miner.from_bundle(bundle, choice.backend(bundle), dict(choice.scheme))
