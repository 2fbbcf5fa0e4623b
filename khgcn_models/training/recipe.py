"""Recipes: TOML files that say what to train, on what, and how."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, TypeAdapter

from khgcn_models.errors import AspectmillError, describe
from khgcn_models.networks.one_pass import OnePassConfig
from khgcn_models.scheme import DEFAULT_SCHEME

_NAMED = Path(__file__).parents[1] / "recipes"


class _Section(BaseModel, extra="forbid"):
    pass


class Source(_Section):
    """Labelled files, as globs under the data folder, and the layers that they teach."""

    files: list[str]
    teaches: list[Literal["terms", "polarity", "opinions", "categories", "topics"]]
    per_epoch: PositiveInt | None = None  # rows drawn afresh each epoch; all by default
    rewritten: NonNegativeInt = 0  # added copies: run-ons, stray symbols, "decor/music"
    credit: str = ""  # who labelled it, for the model card
    licence: str = "none stated"


class Optimizer(_Section):
    epochs: PositiveInt = 3
    batch_size: PositiveInt = 32
    encoder_rate: PositiveFloat = 1.5e-4
    new_layer_rate: PositiveFloat = 7e-4
    warmup: float = Field(default=0.06, ge=0, lt=1)  # share of the steps
    weight_decay: float = Field(default=0.01, ge=0)


class LossWeights(_Section):
    terms: float = 1.0
    polarity: float = 1.0
    opinions: float = 0.3
    categories: float = 1.0
    topics: float = 0.25
    affinity: float = 0.2
    attention: float = 0.1


class ModelRecipe(_Section):
    kind: Literal["one-pass"]
    name: str
    seed: int = 0
    encoder: str
    encoder_credit: str = ""
    parser: Path | None = None  # the shipped parser by default
    lexicon: str = "vader"  # or a file of words and scores, under the data folder
    categories: str = DEFAULT_SCHEME
    max_pieces: int = Field(default=96, ge=32, le=512)
    network: OnePassConfig
    optimizer: Optimizer = Optimizer()
    loss: LossWeights = LossWeights()
    sources: list[Source] = Field(min_length=1)
    dev: list[str] = Field(min_length=1)  # these choose the epoch and the thresholds
    held_out: list[str] = []  # texts here and in `dev` are never trained on
    test: list[str] = []  # scored last, for the model card


class ParserRecipe(_Section):
    kind: Literal["parser"]
    name: str
    seed: int = 0
    teacher: str = "en_core_web_sm"
    files: list[str]
    texts_per_file: PositiveInt
    width: PositiveInt = 64
    depth: PositiveInt = 2
    steps: PositiveInt = 5000


Recipe = Annotated[ModelRecipe | ParserRecipe, Field(discriminator="kind")]


def load_recipe(name_or_path: str) -> ModelRecipe | ParserRecipe:
    named = {path.stem: path for path in _NAMED.glob("*.toml")}
    path = named.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise AspectmillError(
            f"There is no recipe {name_or_path!r}. "
            f"Give a TOML file, or one of: {', '.join(sorted(named))}."
        )
    try:
        settings = {"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))}
        recipe: ModelRecipe | ParserRecipe = TypeAdapter(Recipe).validate_python(settings)
    except ValueError as error:
        raise AspectmillError(
            f"The recipe {path} is not valid: {describe(error)}. "
            f"Compare it with {named['default']}."
        ) from None
    return recipe


def find_files(data: Path, patterns: list[str]) -> list[Path]:
    """Expand a recipe's globs, each of which must match."""
    found = []
    for pattern in patterns:
        whole = (data / pattern).absolute()
        if not (matches := sorted(Path(whole.anchor).glob(str(whole.relative_to(whole.anchor))))):
            raise AspectmillError(
                f"The recipe reads {pattern}, and there is no such file under {data}. "
                "Name the data folder with --data."
            )
        found += matches
    return found
