"""KHGCN and ETESA as published, in float: a BERT-base pass for each term and each category.

Their time does not depend on their weights, so they are not trained. The shipped tagger finds the
terms, and its time is under 1% of theirs.
"""

import sys
from pathlib import Path

from race import race, timed

from khgcn_models.revisers import CategoryReviser, TermReviser
from khgcn_models.training.recipe import load_recipe
from khgcn_models.training.train import make_trainer
from khgcn_models.training.trainer import TorchBackend
from model_server.choice import ModelChoice, load_miner


def parts(recipe: str) -> tuple:
    trainer = make_trainer(load_recipe(recipe), Path(sys.argv[2]))
    return trainer.frontend, TorchBackend(trainer.network.eval())


tagger = load_miner(ModelChoice(ModelChoice.of().scheme, cores=1))
khgcn = TermReviser(*parts("khgcn-lap14"))
etesa = CategoryReviser(*parts("etesa-rest15"), tagger.names, 0.5)


def work(texts: list[str]) -> None:
    analyses = tagger.analyze(texts)
    timed("khgcn", khgcn.revise)(analyses)
    timed("etesa", etesa.revise)(analyses)


race(work)
