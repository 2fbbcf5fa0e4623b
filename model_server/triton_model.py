"""`model.py` for Triton's Python back end. It runs inside Triton, beside `onnx_backend.py`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton
from onnx_backend import OnnxBackend


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        if int(np.__version__.split(".")[0]) >= 2:
            raise RuntimeError("This Triton returns empty tensors under numpy 2. Install numpy<2.")
        parameters = json.loads(args["model_config"])["parameters"]
        on_gpu = args["model_instance_kind"] == "GPU"
        self._backend = OnnxBackend(
            Path(__file__).with_name(parameters["graph"]["string_value"]),
            gpu=int(args["model_instance_device_id"]) if on_gpu else None,
        )

    def execute(self, requests: list[Any]) -> list[Any]:
        """The dynamic batcher hands over requests of equal shape, which run as one batch."""
        try:
            return self._answer(requests)
        except Exception as error:
            if len(requests) > 1:  # one bad request must not fail its neighbours
                return [self.execute([request])[0] for request in requests]
            return [triton.InferenceResponse([], error=triton.TritonError(str(error)))]

    def _answer(self, requests: list[Any]) -> list[Any]:
        inputs = [{t.name(): t.as_numpy() for t in request.inputs()} for request in requests]
        wanted = [request.requested_output_names() for request in requests]
        merged = {name: np.concatenate([arrays[name] for arrays in inputs]) for name in inputs[0]}
        outputs = self._backend.run(merged, sorted(set().union(*wanted)))
        responses, start = [], 0
        for arrays, names in zip(inputs, wanted, strict=True):
            rows = slice(start, start + len(arrays["pieces"]))
            tensors = [triton.Tensor(name, outputs[name][rows]) for name in names]
            responses.append(triton.InferenceResponse(tensors))
            start = rows.stop
        return responses
