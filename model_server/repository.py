"""Bundles as a Triton model repository."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2 as schema

import khgcn_models
from khgcn_models.bundle import FLOAT_GRAPH, INT8_GRAPH, WEIGHTS, Bundle, Port

FINGERPRINT = "aspectmill_fingerprint"
PYTHON_FILES = {
    "model.py": Path(__file__).with_name("triton_model.py"),
    "onnx_backend.py": Path(khgcn_models.__file__).with_name("onnx_backend.py"),
}
_TYPES = {"int32": schema.TYPE_INT32, "float32": schema.TYPE_FP32}


@dataclass(frozen=True)
class Placement:
    native: bool  # Triton's own ONNX Runtime back end, or else its Python one
    gpu: bool
    cores: int

    @property
    def graph(self) -> str:
        return FLOAT_GRAPH if self.gpu else INT8_GRAPH


def model_name(bundle: Bundle) -> str:
    """Every request names the bundle, so a server restarted with another cannot answer it."""
    return f"aspectmill-{bundle.manifest.fingerprint[:12]}"


def model_config(bundle: Bundle, placement: Placement) -> str:
    def tensors(ports: list[Port]) -> list[dict[str, object]]:
        return [{"name": p.name, "data_type": _TYPES[p.dtype], "dims": p.shape} for p in ports]

    parameters = {FINGERPRINT: bundle.manifest.fingerprint, "intra_op_thread_count": "1"}
    if not placement.native:
        parameters["graph"] = placement.graph
    # On a CPU, one single-threaded instance per core does more than one that uses them all.
    kind, count = ("KIND_GPU", 2) if placement.gpu else ("KIND_CPU", placement.cores)
    config = schema.ModelConfig(
        name=model_name(bundle),
        backend="onnxruntime" if placement.native else "python",
        default_model_filename=placement.graph if placement.native else "model.py",
        max_batch_size=1024 if placement.gpu else 32,
        input=tensors(bundle.manifest.inputs),
        output=tensors(bundle.manifest.outputs),
        dynamic_batching={"max_queue_delay_microseconds": 1000 if placement.gpu else 0},
        instance_group=[{"kind": kind, "count": count}],
        parameters={key: {"string_value": value} for key, value in parameters.items()},
    )
    return str(text_format.MessageToString(config))


def write_repository(bundles: Sequence[Bundle], placement: Placement, folder: Path) -> None:
    for bundle in bundles:
        version = folder / model_name(bundle) / "1"
        version.mkdir(parents=True, exist_ok=True)
        files = {name: bundle.folder / name for name in (placement.graph, WEIGHTS)}
        for name, source in (files if placement.native else files | PYTHON_FILES).items():
            shutil.copyfile(source, version / name)
        config = model_config(bundle, placement)
        version.with_name("config.pbtxt").write_text(config, encoding="utf-8")
