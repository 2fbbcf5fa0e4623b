"""A recipe's network and data, ready to be trained and scored."""

from collections.abc import Sequence
from pathlib import Path

import torch
from tokenizers import Tokenizer
from tqdm import tqdm
from transformers import AutoModel, AutoTokenizer

from khgcn_models.bundle import Settings
from khgcn_models.errors import AspectmillError, describe
from khgcn_models.evaluation import found_f1
from khgcn_models.graphs import Arrays, GraphBuilder
from khgcn_models.knowledge import Knowledge
from khgcn_models.miner import Miner
from khgcn_models.networks.one_pass import OnePass
from khgcn_models.parsing import Parser
from khgcn_models.scheme import load_scheme
from khgcn_models.training.examples import epoch_batches, make_examples, read_all, training_rows
from khgcn_models.training.lexicon import affect_vectors, read_lexicon
from khgcn_models.training.loop import Progress, fit
from khgcn_models.training.objective import Objective
from khgcn_models.training.recipe import ModelRecipe


class TorchBackend:
    def __init__(self, network: OnePass) -> None:
        self._network = network

    @torch.no_grad()
    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        device = next(self._network.parameters()).device
        answer = self._network(**{k: torch.from_numpy(v).to(device) for k, v in arrays.items()})
        return {name: getattr(answer, name).cpu().numpy() for name in outputs}


class Trainer:
    def __init__(self, recipe: ModelRecipe, data: Path, parser: Path) -> None:
        self.recipe, self.scheme = recipe, load_scheme(recipe.categories)
        self.rows, self.dev = training_rows(recipe, data), read_all(data, recipe.dev)
        self.settings = Settings(
            kind=recipe.kind,
            max_pieces=recipe.max_pieces,
            category_width=recipe.network.etesa.width,
        )
        torch.manual_seed(recipe.seed)
        try:
            self.tokenizer = Tokenizer.from_str(
                AutoTokenizer.from_pretrained(recipe.encoder).backend_tokenizer.to_str()
            )
            encoder = AutoModel.from_pretrained(
                recipe.encoder,
                add_pooling_layer=False,
                attention_probs_dropout_prob=0.0,
                attn_implementation="eager",  # on short sentences, the fused kernel is slower
            )
        except (OSError, ValueError, TypeError) as error:
            raise AspectmillError(
                f"The encoder {recipe.encoder} cannot be loaded: {describe(error)}. "
                "Name a BERT-style model on Hugging Face, or a folder that holds one."
            ) from None
        # Frozen, so that words which training never meets keep their place among the rest.
        embeddings = encoder.get_input_embeddings().weight.requires_grad_(False)

        self.parser = Parser(parser)
        self._parses = [
            self.parser.parse([row.text for row in rows])
            for rows in tqdm(self.rows, "parsing", unit="source")
        ]
        affect = read_lexicon(recipe.lexicon, data)
        self.knowledge = Knowledge.count(affect, (p.words for ps in self._parses for p in ps))
        self.builder = GraphBuilder(self.tokenizer, self.knowledge, recipe.max_pieces)
        self.network = OnePass(
            recipe.network,
            encoder,
            affect_vectors(affect, self.tokenizer, embeddings),
            self.parser.tag_count,
            self.parser.relation_count,
        )

    def train(self, checkpoint: Path) -> Progress:
        recipe = self.recipe
        self.network.to("cuda" if torch.cuda.is_available() else "cpu")
        pools = [
            [
                example
                for row, parse in zip(rows, parses, strict=True)
                for example in make_examples(row, parse, source, self.builder)
            ]
            for rows, parses, source in zip(self.rows, self._parses, recipe.sources, strict=True)
        ]
        topics = {name for pool in pools for example in pool for name in example.topics or ()}
        names = sorted(topics | self.scheme.keys())
        graphs = zip(names, map(self.builder.build_whole, self.parser.parse(names)), strict=True)
        name_graphs = {name: graph for name, graph in graphs if graph}
        objective = Objective(self.network, recipe.loss, list(self.scheme), name_graphs)
        epochs = [epoch_batches(pools, recipe, epoch) for epoch in range(recipe.optimizer.epochs)]

        def score_dev() -> float:
            objective.forget_names()  # as a run resumed from this epoch's checkpoint would
            backend = TorchBackend(self.network)
            miner = Miner(self.parser, self.builder, backend, self.scheme, self.settings)
            return sum(found_f1(miner, self.dev)) / 2

        progress = fit(self.network, recipe, epochs, objective, score_dev, checkpoint)
        self.network.cpu()
        return progress
