"""Real training, export and serving, at toy size."""

import shutil

import duckdb
import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel

from khgcn_models.bundle import FLOAT_GRAPH, INT8_GRAPH, open_bundle
from khgcn_models.errors import AspectmillError
from khgcn_models.graphs import stack
from khgcn_models.miner import question
from khgcn_models.onnx_backend import OnnxBackend
from khgcn_models.training import loop
from khgcn_models.training.recipe import load_recipe
from khgcn_models.training.train import make_trainer, write_bundle
from khgcn_models.training.trainer import TorchBackend
from khgcn_models.training.weights import load_network
from model_server import Analyzer

OPTIMIZER = """
[optimizer]
epochs = 6
batch_size = 8
encoder_rate = 3e-3
new_layer_rate = 5e-3
"""
ONE_PASS = """
kind = "one-pass"
categories = "food,service"
dev = ["dev.jsonl"]
test = ["test.jsonl"]
network.tagger_width = 32
network.khgcn = { width = 32, dropout = 0.1, residual = true }
network.etesa = { width = 32, tag_width = 8, dropout = 0.1, residual = true }

[[sources]]
files = ["train.jsonl"]
teaches = ["terms", "polarity", "opinions", "categories", "topics"]
rewritten = 8
"""
EPOCHS = {"one-pass": 20, "khgcn": 6, "etesa": 14}
SPLITS = 'train.file = "train.jsonl"\ntest.file = "test.jsonl"\n'
RECIPES = {
    "one-pass": ONE_PASS,
    "khgcn": f'kind = "khgcn"\n{SPLITS}network = {{ width = 32, dropout = 0.1 }}',
    "etesa": f'kind = "etesa"\n{SPLITS}network = {{ width = 32, tag_width = 8, dropout = 0.1 }}',
}


@pytest.fixture(scope="module")
def recipes(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    for kind, body in RECIPES.items():
        (folder / f"{kind}.toml").write_text(f"encoder = '{tiny_encoder}'\n{body}\n{OPTIMIZER}")
    return {kind: folder / f"{kind}.toml" for kind in RECIPES}


@pytest.fixture(scope="module")
def bundles(cli, recipes, toy_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    for kind, recipe in recipes.items():
        epochs = f"optimizer.epochs={EPOCHS[kind]}"
        cli("train", recipe, "--data", toy_data, "-o", folder / kind, "--set", epochs)
    assert sorted(path.name for path in folder.iterdir()) == sorted(recipes)  # no checkpoints
    return {kind: folder / kind for kind in recipes}


@pytest.mark.parametrize(
    ("kind", "categories", "score", "figure"),
    [
        ("one-pass", "food,service", "term_polarity_exact", "f1"),
        ("one-pass", "food,service", "category_polarity", "f1"),
        ("khgcn", "general", "given_term", "accuracy"),
        ("etesa", "general", "category_polarity", "f1"),
    ],
)
def test_a_trained_bundle_has_learned_its_task(
    scores_of, bundles, toy_data, kind, categories, score, figure
):
    result = scores_of(bundles[kind], toy_data / "test.jsonl", categories)[score][figure]
    assert result >= 90
    assert f"| {result:.1f} |" in (bundles[kind] / "MODEL_CARD.md").read_text()


def test_a_student_learns_from_its_teacher_alone(
    cli, scores_of, bundles, recipes, toy_data, tmp_path
):
    changes = [
        f"teachers = ['{bundles['one-pass']}']",
        "sources = []",
        "unlabelled = [{ files = ['train.jsonl'] }]",
        "optimizer.epochs = 14",
    ]
    options = [f"--set={change}" for change in changes]
    cli("train", recipes["one-pass"], "--data", toy_data, "-o", tmp_path / "student", *options)
    scores = scores_of(tmp_path / "student", toy_data / "test.jsonl", "food,service")
    assert min(scores["term_polarity"]["f1"], scores["category_polarity"]["f1"]) >= 90


def test_a_papers_model_cannot_be_a_start(cli, bundles, recipes, toy_data, tmp_path):
    options = ["--data", toy_data, "-o", tmp_path, f"--set=start = '{bundles['khgcn']}'"]
    assert "one-pass bundle" in cli("train", recipes["one-pass"], *options, status=1).stderr


def test_triton_hosts_both_papers_models_for_the_job(cli, bundles, start_triton, tmp_path):
    models = ["--model", bundles["khgcn"], "--model", bundles["etesa"]]
    reviews = tmp_path / "reviews.csv"
    reviews.write_text("text\nThe soup was lovely.\nOur waiter was awful.\n")
    server = start_triton(*models)
    cli("run", reviews, "-o", tmp_path / "served", *models, "--triton", server.address)
    server.stop()
    cli("run", reviews, "-o", tmp_path / "local", *models)

    def terms(name):
        columns = "term, category, polarity, confidence"
        return duckdb.sql(
            f"select {columns} from '{tmp_path / name}/aspect_terms/*.parquet' order by 1"
        )

    served = terms("served").fetchall()
    assert [row[:3] for row in served] == [
        ("soup", "food", "positive"),
        ("waiter", "service", "negative"),
    ]
    assert served == terms("local").fetchall()
    # The folder remembers every bundle that made its rows.
    assert (
        "--rebuild" in cli("run", reviews, "-o", tmp_path / "local", *models[:2], status=1).stderr
    )


def test_a_bundle_replaced_at_its_path_is_loaded_afresh(bundles, tmp_path):
    def categories_with(kind):
        shutil.rmtree(tmp_path)
        shutil.copytree(bundles[kind], tmp_path)
        found = Analyzer(models=tmp_path).analyze("The waiter was awful.")
        return [c.category for c in found.categories]

    assert categories_with("khgcn") == ["customer service"]
    assert categories_with("etesa") == ["service"]


def test_only_the_named_encoder_layers_are_kept(recipes, tiny_encoder, toy_data, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path, dirs_exist_ok=True)
    deep = BertModel(BertConfig.from_pretrained(tiny_encoder, num_hidden_layers=3))
    deep.save_pretrained(tmp_path)

    def encoder_with(layers):
        changes = [f"encoder = '{tmp_path}'", f"encoder_layers = {layers}"]
        return make_trainer(load_recipe(str(recipes["khgcn"]), changes), toy_data).encoder

    kept = encoder_with([0, 2]).encoder.layer
    torch.testing.assert_close(kept.state_dict(), deep.encoder.layer[::2].state_dict())
    with pytest.raises(AspectmillError, match="layers 0 to 2"):
        encoder_with([3])


def test_an_etesa_bundle_refuses_other_categories(cli, bundles):
    result = cli("analyze", "Fine.", "--model", bundles["etesa"], "--categories=ads", status=1)
    assert "its own categories" in result.stderr


def test_a_finished_bundle_is_not_overwritten(cli, bundles, recipes, toy_data):
    result = cli("train", recipes["khgcn"], "--data", toy_data, "-o", bundles["khgcn"], status=1)
    assert "is not empty" in result.stderr
    assert open_bundle(bundles["khgcn"]).manifest.settings.kind == "khgcn"


@pytest.mark.parametrize("mean", ["average_with = 1", "average_after = 0"])
def test_a_resumed_run_ends_with_the_same_weights(recipes, toy_data, tmp_path, monkeypatch, mean):
    change = f"optimizer = {{ epochs = 2, {mean}, adversarial = 0.5, tie = 100 }}"
    recipe = load_recipe(str(recipes["one-pass"]), [change])
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    unbroken = make_trainer(recipe, toy_data)
    unbroken.train(tmp_path / "unbroken.pt")

    broken = make_trainer(recipe, toy_data)
    epochs, objective = broken.lessons()

    def interrupted(batch, step):
        if step == 20:
            raise KeyboardInterrupt
        return objective(batch, step)

    monkeypatch.setattr(broken, "lessons", lambda: (epochs, interrupted))
    with pytest.raises(KeyboardInterrupt):
        broken.train(tmp_path / "broken.pt")
    assert torch.load(tmp_path / "broken.pt")["progress"]["step"] == 16
    resumed = make_trainer(recipe, toy_data)
    resumed.train(tmp_path / "broken.pt")
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict())


@pytest.mark.parametrize(
    ("mean", "chosen"),
    [
        ("average_with = 1", "the mean of epochs 1 and 2"),
        ("average_after = 1", "the mean of every step after epoch 1"),
    ],
)
def test_the_card_names_the_mean_that_was_kept(cli, recipes, toy_data, tmp_path, mean, chosen):
    change = f"optimizer = {{ epochs = 2, {mean}, tie = 100 }}"
    cli("train", recipes["etesa"], "--data", toy_data, "-o", tmp_path / "out", "--set", change)
    assert f"Dev data chose {chosen}.\n" in (tmp_path / "out" / "MODEL_CARD.md").read_text()


def test_the_kept_weights_are_the_mean_of_the_late_steps(recipes, toy_data, tmp_path):
    change = "optimizer = { epochs = 3, average_after = 1 }"
    recipe = load_recipe(str(recipes["khgcn"]), [change])
    network = make_trainer(recipe, toy_data).network
    bias, seen = network.layers.fusion.bias, []

    def objective(batch, step):
        seen.append(bias.detach().clone())
        return bias.sum()

    def score_dev():
        if len(seen) == 6:
            seen.append(bias.detach().clone())
        return 1.0

    assert loop.fit(network, recipe, [[0, 1]] * 3, objective, score_dev, tmp_path / "a").averaged
    torch.testing.assert_close(bias.detach(), torch.stack(seen[3:]).mean(0))
    assert not torch.allclose(bias, seen[-1])


def test_both_graphs_agree_with_torch_at_shapes_they_were_not_traced_with(
    recipes, toy_data, tmp_path
):
    trainer = make_trainer(load_recipe(str(recipes["one-pass"])), toy_data)
    trainer.network.eval()
    reloaded = load_network(write_bundle(trainer, tmp_path))
    torch.testing.assert_close(
        reloaded.state_dict(), trainer.network.state_dict(), atol=0.02, rtol=0
    )
    graphs = trainer.frontend.phrases(["ok", "the unbelievably long wine list " * 5, "so so soup"])
    categories = np.random.default_rng(0).normal(size=(7, 32)).astype(np.float32)
    arrays = stack([graph.arrays for graph in graphs])
    arrays |= question([range(1), range(2, 9), range(2, 3)], 0.5, categories)
    outputs = ["term_scores", "category_scores", "name_vector"]
    expected = TorchBackend(trainer.network).run(arrays, outputs)
    for graph in (FLOAT_GRAPH, INT8_GRAPH):
        found = OnnxBackend(tmp_path / graph).run(arrays, outputs)
        for name in outputs:
            np.testing.assert_allclose(found[name], expected[name], atol=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nonesuch"], "one of: default, draft, etesa-rest14"),
        (["default"], "Name the data folder with --data"),
        (["khgcn-lap14", "--set", "network.kappa=1"], "network.kappa"),
        (["fine-tune"], "sources"),
        (["draft", "--set", "unlabelled = [{ files = [] }]"], "need each other"),
        (["khgcn-lap14", "--set", "no toml"], "is not valid"),
    ],
)
def test_a_wrong_recipe_is_explained(cli, tmp_path, arguments, message):
    result = cli("train", *arguments, "--data", tmp_path, "-o", tmp_path / "bundle", status=1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_data_that_differs_from_the_papers_counts_is_refused(cli, recipes, toy_data, tmp_path):
    change = "train.counts = { positive = 47 }"
    options = ["--data", toy_data, "-o", tmp_path, "--set", change]
    assert "gives 48" in cli("train", recipes["khgcn"], *options, status=1).stderr


def test_a_pruned_network_keeps_what_it_knew(cli, scores_of, bundles, recipes, toy_data, tmp_path):
    whole, narrow = bundles["one-pass"], tmp_path / "narrow"
    changes = [
        f"start = '{whole}'",
        f"teachers = ['{whole}']",
        "unlabelled = [{ files = ['test.jsonl'] }]",
        "feed_forward = 20",
        "loss.states = 3",
        "optimizer = { epochs = 1, dropout = false, encoder_rate = 1e-4, new_layer_rate = 1e-4 }",
    ]
    options = [f"--set={change}" for change in changes]
    cli("train", recipes["one-pass"], "--data", toy_data, "-o", narrow, *options)
    [layer] = load_network(open_bundle(narrow)).encoder.encoder.layer
    assert layer.intermediate.dense.out_features == 20
    assert "pruned to 20" in (narrow / "MODEL_CARD.md").read_text()
    scores = scores_of(narrow, toy_data / "dev.jsonl", "food,service")
    assert min(scores["term_polarity"]["f1"], scores["category_polarity"]["f1"]) >= 90
