"""Which model to run, for which categories, and where."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from khgcn_models.bundle import FLOAT_GRAPH, INT8_GRAPH, MANIFEST, SHIPPED, Bundle, open_bundle
from khgcn_models.errors import AspectmillError
from khgcn_models.scheme import DEFAULT_SCHEME, load_scheme
from model_server.hardware import core_count, gpu_present

if TYPE_CHECKING:
    from khgcn_models.inference import Backend
    from khgcn_models.miner import Miner

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class ModelChoice:
    """Holds only settings, so that it can be sent to a worker on another machine."""

    scheme: tuple[tuple[str, str], ...]
    models: tuple[Path, ...] = ()
    triton: str | None = None
    cores: int = 0  # for the model in process; 0 uses them all

    written: tuple[int, ...] = ()  # so that a bundle replaced at its path is loaded afresh

    @classmethod
    def of(
        cls, categories: str = DEFAULT_SCHEME, models: Folders = (), triton: str | None = None
    ) -> ModelChoice:
        named = [models] if isinstance(models, str | os.PathLike) else models
        folders = tuple(Path(model).absolute() for model in named)
        written = tuple(file.stat().st_mtime_ns for f in folders for file in f.glob(MANIFEST))
        return cls(tuple(load_scheme(categories).items()), folders, triton, written=written)

    def bundles(self) -> dict[str, Bundle]:
        """One bundle of each kind. A later one replaces an earlier, the shipped one first."""
        chosen = {b.manifest.settings.kind: b for b in map(open_bundle, self.models)}
        if "etesa" in chosen and dict(self.scheme) != load_scheme():
            raise AspectmillError(
                f"The ETESA bundle {chosen['etesa'].folder} brings its own categories. "
                "Leave out --categories, or that --model."
            )
        chosen["one-pass"] = chosen.get("one-pass") or open_bundle(SHIPPED)
        return {kind: chosen[kind] for kind in ("one-pass", "khgcn", "etesa") if kind in chosen}

    def backend(self, bundle: Bundle) -> Backend:
        if self.triton:
            from model_server.triton_backend import TritonBackend

            return TritonBackend(self.triton, bundle)

        from khgcn_models.onnx_backend import OnnxBackend, has_cuda

        if has_cuda() and gpu_present():
            return OnnxBackend(bundle.folder / FLOAT_GRAPH, gpu=0)
        return OnnxBackend(bundle.folder / INT8_GRAPH, cores=self.cores or core_count())


@lru_cache(maxsize=2)
def load_miner(choice: ModelChoice) -> Miner:
    """Loaded once per process: some Beam runners set a DoFn up again for every partition."""
    # Imported here: a driver that mines nothing need not load spaCy.
    from khgcn_models.frontend import Frontend
    from khgcn_models.miner import Miner
    from khgcn_models.revisers import CategoryReviser, Reviser, TermReviser

    main, *others = choice.bundles().values()
    scheme, revisers = dict(choice.scheme), list[Reviser]()
    for bundle in others:
        parts, settings = (Frontend.of(bundle), choice.backend(bundle)), bundle.manifest.settings
        if settings.kind == "khgcn":
            revisers.append(TermReviser(*parts))
        else:
            scheme = dict.fromkeys(settings.categories, "")
            revisers.append(CategoryReviser(*parts, list(scheme), settings.thresholds.category))
    return Miner(Frontend.of(main), choice.backend(main), main.manifest.settings, scheme, revisers)
