"""A one-pass bundle, back in torch."""

from typing import Any

import onnx
import torch
from onnx import numpy_helper
from pydantic import TypeAdapter
from torch import Tensor
from transformers import AutoConfig, AutoModel

from khgcn_models.bundle import FLOAT_GRAPH, Bundle
from khgcn_models.errors import AspectmillError
from khgcn_models.networks.encoder import ENCODER_OPTIONS
from khgcn_models.networks.one_pass import OnePass, OnePassConfig


def load_network(bundle: Bundle) -> OnePass:
    """Nothing is downloaded: the bundle holds the encoder's sizes and every weight."""
    if bundle.manifest.settings.kind != "one-pass":
        raise AspectmillError(
            f"{bundle.folder} holds one of the papers' models. "
            'As `start` or a teacher, give a one-pass bundle, such as "shipped".'
        )
    training, weights = bundle.manifest.training, read_weights(bundle)
    build_encoder: Any = AutoModel.from_config
    network = OnePass(
        TypeAdapter(OnePassConfig).validate_python(training["recipe"]["network"]),
        build_encoder(AutoConfig.for_model(**training["encoder"]), **ENCODER_OPTIONS),
        weights["khgcn.affect_vectors"],
        *training["parser_sizes"],
    )
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network


def read_weights(bundle: Bundle) -> dict[str, Tensor]:
    """This undoes `export`, apart from the rounding to int8."""
    graph = onnx.load(bundle.folder / FLOAT_GRAPH).graph
    stored = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
    for name in [key.removesuffix("/int8") for key in stored if key.endswith("/int8")]:
        stored[name] = stored.pop(f"{name}/int8") * stored.pop(f"{name}/scale")
    # The exporter keeps one copy of equal weights.
    copies = (node for node in graph.node if node.op_type == "Identity" and node.input[0] in stored)
    return stored | {node.output[0]: stored[node.input[0]] for node in copies}
