"""Fine-tuning the shipped bundle, as docs/training.md tells a user to."""

from khgcn_models.bundle import SHIPPED


def test_fine_tuning_teaches_the_shipped_model_a_new_category(cli, scores_of, toy_data, tmp_path):
    for name in ("train", "test"):
        rows = (toy_data / f"{name}.jsonl").read_text()
        (tmp_path / name).write_text(rows.replace('"food"', '"B12"').replace('"service"', '"k7"'))
    recipe = tmp_path / "mine.toml"
    recipe.write_text('base = "fine-tune"\n[[sources]]\nfiles = ["train"]\n')
    options = [recipe, "--data", tmp_path, "-o", tmp_path / "mine"]
    assert "outside the recipe's scheme: B12, k7" in cli("train", *options, status=1).stderr

    cli("train", *options, "--set", 'categories = "b12,k7"')
    before, after = (
        scores_of(bundle, tmp_path / "test", "B12,k7")["category_polarity"]["f1"]
        for bundle in (SHIPPED, tmp_path / "mine")
    )
    assert before < 60 < 85 < after
    general = cli("analyze", "Far too expensive.", "--model", tmp_path / "mine").stdout
    assert "price" in general
