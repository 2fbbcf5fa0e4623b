"""Run a bundle's graph with ONNX Runtime.

Triton's Python back end runs a copy of this file, under Python 3.12, so it imports nothing from
aspectmill.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def has_cuda() -> bool:
    """Whether this build of ONNX Runtime can use a GPU."""
    return _CUDA in onnxruntime.get_available_providers()


def _has_vnni() -> bool:
    """NumPy names the instruction sets that it found, in groups. These two include VNNI."""
    found = np.show_config("dicts")["SIMD Extensions"].get("found", ())
    return not {"AVX512_CLX", "AVX512_ICL"}.isdisjoint(found)


class OnnxBackend:
    def __init__(self, graph: Path, *, gpu: int | None = None, cores: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        # A batch for each core does more than all the cores on one batch.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4  # failures are raised, so they need not be logged too
        if not _has_vnni():
            # Slower, but other x86 processors would saturate the int8 products.
            options.add_session_config_entry("session.x64quantprecision", "1")
        providers: list[Any] = [_CPU]
        if gpu is not None:
            onnxruntime.preload_dlls()
            providers.insert(0, (_CUDA, {"device_id": gpu}))
        self._session = onnxruntime.InferenceSession(str(graph), options, providers)
        self.on_gpu = _CUDA in self._session.get_providers()
        self.lanes = 1 if self.on_gpu else cores

    def run(self, arrays: dict[str, Any], outputs: Sequence[str]) -> dict[str, Any]:
        return dict(zip(outputs, self._session.run(list(outputs), arrays), strict=True))
