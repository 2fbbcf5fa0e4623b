"""Run a bundle on a Triton server, over gRPC."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tenacity
from tritonclient import grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from khgcn_models.bundle import Bundle
from khgcn_models.errors import AspectmillError, ServerError, describe
from khgcn_models.graphs import Arrays
from model_server.repository import FINGERPRINT, model_name

_TRANSIENT = {
    f"StatusCode.{code}"
    for code in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "RESOURCE_EXHAUSTED")
}
# A restarting server answers before it has loaded its models.
_WHILE_RESTARTING = _TRANSIENT | {"StatusCode.NOT_FOUND"}
_SECONDS_TO_FIND = 3
_LANES = 4  # requests in flight, so that the server does not wait on the network
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_reconnect_backoff_ms", 1000),  # gRPC would wait up to two minutes
]


class _Client(triton.InferenceServerClient):  # type: ignore[misc]
    def __del__(self) -> None:
        """Its parent closes the channel here, which fails once Python has begun to unload gRPC."""


class TritonBackend:
    def __init__(
        self,
        address: str,
        bundle: Bundle,
        *,
        timeout: float = 60,
        patience: float = 90,
    ) -> None:
        """Times are seconds: for one request, and to wait for a lost server's return."""
        self._address, self._timeout, self._patience = address, timeout, patience
        self._name = model_name(bundle)
        self._client = _Client(address, channel_args=_CHANNEL)
        weakref.finalize(self, self._client.close)
        config = self._retrying(self._model_config, _TRANSIENT, _SECONDS_TO_FIND)
        held = config and config.parameters[FINGERPRINT].string_value
        if held != bundle.manifest.fingerprint:
            raise ServerError(
                f"The Triton server at {address} does not hold the bundle {bundle.label}. "
                "Give `aspectmill serve` and this command the same --model, or give neither one."
            )
        self._batch_limit = max(config.max_batch_size, 1)
        self.on_gpu = any(group.kind == group.KIND_GPU for group in config.instance_group)
        self.lanes = _LANES

    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        """The server refuses a batch over its limit, so a larger one is sent in parts."""
        rows, limit = len(next(iter(arrays.values()))), self._batch_limit
        answers = [
            self._infer({name: array[i : i + limit] for name, array in arrays.items()}, outputs)
            for i in range(0, rows, limit)
        ]
        return {name: np.concatenate([a.as_numpy(name) for a in answers]) for name in outputs}

    def _infer(self, arrays: Arrays, outputs: Sequence[str]) -> Any:
        inputs = [
            triton.InferInput(name, a.shape, np_to_triton_dtype(a.dtype)).set_data_from_numpy(a)
            for name, a in arrays.items()
        ]
        wanted = [triton.InferRequestedOutput(name) for name in outputs]
        return self._retrying(
            lambda: self._client.infer(
                self._name, inputs, outputs=wanted, client_timeout=self._timeout
            ),
            _WHILE_RESTARTING,
            self._patience,
        )

    def _model_config(self) -> Any:
        if not self._client.is_server_ready(client_timeout=5):
            raise InferenceServerException("it is still starting", "StatusCode.UNAVAILABLE")
        if not self._client.is_model_ready(self._name, client_timeout=5):
            return None
        return self._client.get_model_config(self._name, client_timeout=5).config

    def _retrying[Result](
        self, call: Callable[[], Result], codes: set[str], seconds: float
    ) -> Result:
        def worth_retrying(error: BaseException) -> bool:
            return isinstance(error, InferenceServerException) and error.status() in codes

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(worth_retrying),
            wait=tenacity.wait_random_exponential(multiplier=0.2, max=2),
            stop=tenacity.stop_after_delay(seconds),
            reraise=True,
        )
        try:
            return retrying(call)
        except InferenceServerException as error:
            if worth_retrying(error):
                raise ServerError(
                    f"No Triton server answers at {self._address}. Start one with "
                    "`aspectmill serve`, or leave out --triton to run the model in process."
                ) from None
            raise AspectmillError(
                f"The Triton server at {self._address} failed a request: {describe(error)}. "
                "See the server's log."
            ) from None
