"""What training any kind of network takes. A subclass supplies the data, loss and score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from khgcn_models.bundle import (
    INT8_GRAPH,
    KNOWLEDGE,
    PARSER,
    SHIPPED,
    TOKENIZER,
    Bundle,
    Settings,
    Thresholds,
)
from khgcn_models.errors import AspectmillError, describe
from khgcn_models.evaluation import Evaluation
from khgcn_models.frontend import Frontend
from khgcn_models.graphs import Arrays, GraphBuilder
from khgcn_models.inference import Backend
from khgcn_models.knowledge import Knowledge
from khgcn_models.labelled import Row
from khgcn_models.networks.encoder import ENCODER_OPTIONS
from khgcn_models.onnx_backend import OnnxBackend, has_cuda
from khgcn_models.parsing import Parser
from khgcn_models.training.lexicon import affect_vectors, read_lexicon
from khgcn_models.training.loop import Progress, fit
from khgcn_models.training.recipe import NetworkRecipe
from khgcn_models.training.thresholds import Remembering, best_thresholds


def training_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def training_hardware() -> str:
    on_gpu = torch.cuda.is_available()
    return torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"


def _pretrained(name: str, kept: list[int]) -> tuple[Tokenizer, PreTrainedModel]:
    try:
        tokenizer = AutoTokenizer.from_pretrained(name).backend_tokenizer
        encoder = AutoModel.from_pretrained(
            name, attention_probs_dropout_prob=0.0, dtype=torch.float32, **ENCODER_OPTIONS
        )
    except (OSError, ValueError, TypeError) as error:
        raise AspectmillError(
            f"The encoder {name!r} cannot be loaded: {describe(error)}. "
            "Name a BERT-style model on Hugging Face, or a folder that holds one."
        ) from None
    if kept:
        layers = encoder.encoder.layer
        if max(kept) >= len(layers):
            raise AspectmillError(
                f"The encoder {name!r} has layers 0 to {len(layers) - 1}. "
                "Correct the recipe's `encoder_layers`."
            )
        encoder.encoder.layer = nn.ModuleList(layers[i] for i in sorted(set(kept)))
        encoder.config.num_hidden_layers = len(encoder.encoder.layer)
    return Tokenizer.from_str(tokenizer.to_str()), encoder


def as_tensors(arrays: Arrays, network: nn.Module) -> dict[str, Tensor]:
    device = next(network.parameters()).device
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


class TorchBackend:
    lanes = 1

    def __init__(self, network: nn.Module) -> None:
        self._network, self.on_gpu = network, next(network.parameters()).is_cuda

    @torch.no_grad()
    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        answer = self._network(**as_tensors(arrays, self._network))
        return {name: getattr(answer, name).cpu().numpy() for name in outputs}


class Trainer[Recipe: NetworkRecipe](ABC):
    encoder: Any
    network: nn.Module
    settings: Settings
    # For these two, see `export`.
    axes: dict[str, tuple[str, ...]]
    in_integers: bool
    start: Bundle | None = None
    teachers: Sequence[Bundle] = ()

    def __init__(
        self,
        recipe: Recipe,
        data: Path,
        rows: list[list[Row]],
        dev: list[Row],
        start: tuple[Bundle, PreTrainedModel] | None = None,
    ) -> None:
        """`rows` holds each source's training rows. `start` is a bundle, with its encoder."""
        self.recipe, self.rows, self.dev = recipe, rows, dev
        torch.manual_seed(recipe.seed)
        self.parser_folder = (
            start[0].folder / PARSER if start else recipe.parser or SHIPPED / PARSER
        )
        parser = Parser(self.parser_folder)
        self.parses = [parser.parse([row.text for row in source]) for source in rows]
        if start:
            bundle, self.encoder = start
            self.tokenizer = Tokenizer.from_file(str(bundle.folder / TOKENIZER))
            self.knowledge = Knowledge.load(bundle.folder / KNOWLEDGE)
        else:
            self.tokenizer, self.encoder = _pretrained(recipe.encoder, recipe.encoder_layers)
            affect = read_lexicon(recipe.lexicon, data) if recipe.lexicon else {}
            self.knowledge = Knowledge.count(affect, (p.words for ps in self.parses for p in ps))
        builder = GraphBuilder(self.tokenizer, self.knowledge, recipe.max_pieces)
        self.frontend = Frontend(parser, builder)

    def _freeze(self) -> None:
        # So that words which training never meets keep their place among the rest.
        self.encoder.get_input_embeddings().weight.requires_grad_(False)
        if frozen := self.recipe.optimizer.frozen_layers:
            for part in (self.encoder.embeddings, self.encoder.encoder.layer[:frozen]):
                part.requires_grad_(False)

    def affect_vectors(self) -> Tensor:
        embeddings = self.encoder.get_input_embeddings().weight
        return affect_vectors(self.knowledge.affect, self.tokenizer, embeddings)

    def train(self, checkpoint: Path, watch: Callable[[], None] = lambda: None) -> Progress:
        """`watch` is called whenever the network is scored, and has no say in the result."""

        def score_dev() -> float:
            watch()
            scores = self.dev_scores(TorchBackend(self.network), self.settings)
            return sum(scores.values()) / len(scores)

        self._freeze()
        self.network.to(training_device())
        return fit(self.network, self.recipe, *self.lessons(), score_dev, checkpoint)

    def exported(self, folder: Path) -> OnnxBackend:
        """The graph that users run on a CPU. If it is in float, a GPU gives the same sooner."""
        quicker = not self.in_integers and has_cuda() and torch.cuda.is_available()
        gpu, cores = 0 if quicker else None, torch.get_num_threads()
        return OnnxBackend(folder / INT8_GRAPH, gpu=gpu, cores=cores)

    def tune(self, backend: Backend) -> None:
        """Fit the settings to dev data."""
        remembering = Remembering(backend)

        def using(thresholds: Thresholds) -> Settings:
            return self.settings.model_copy(update={"thresholds": thresholds})

        best = best_thresholds(lambda t: self.dev_scores(remembering, using(t)), len(self.dev))
        self.settings = using(best)

    @abstractmethod
    def lessons(self) -> tuple[list[list[Any]], Callable[[Any, int], Tensor]]:
        """Each epoch's batches, equally many, and the loss of a batch at a step."""

    @abstractmethod
    def dev_scores(self, backend: Backend, settings: Settings) -> dict[str, float]:
        """What to maximise, under the name of the threshold that bears on it."""

    @abstractmethod
    def test_scores(self, backend: Backend) -> dict[str, Evaluation]:
        """The scores of each test file."""

    @abstractmethod
    def sample(self) -> Arrays:
        """A small batch with which to trace the network."""
