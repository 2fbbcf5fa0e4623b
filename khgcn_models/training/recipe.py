"""Recipes: TOML files that say what to train, on what, and how."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from khgcn_models.errors import AspectmillError, describe
from khgcn_models.networks.etesa import EtesaConfig
from khgcn_models.networks.khgcn import KhgcnConfig
from khgcn_models.networks.one_pass import OnePassConfig
from khgcn_models.scheme import DEFAULT_SCHEME

_NAMED = Path(__file__).parents[1] / "recipes"


class _Section(BaseModel, extra="forbid"):
    pass


class Credited(_Section):
    """For the model card."""

    credit: str = ""  # who labelled the data
    licence: str = "none stated"


Layer = Literal["terms", "polarity", "opinions", "categories", "topics", "scheme"]


class Source(Credited):
    """Files, as globs under the data folder, and the layers that their labels teach.

    `scheme` teaches a set's own categories as free names.
    """

    files: list[str]
    teaches: list[Layer] = Field(
        default=["terms", "polarity", "opinions", "categories", "topics"], min_length=1
    )
    rows_per_file: PositiveInt | None = None  # a sample; all by default
    per_epoch: PositiveInt | None = None  # sentences drawn afresh each epoch; all by default
    rewritten: NonNegativeInt = 0  # added hard copies: see `rewriting`


class Unlabelled(Source):
    """Texts for the `teachers` to label."""

    teaches: list[Layer] = Field(default=[], max_length=0)


class Split(_Section):
    file: str
    counts: dict[Literal["positive", "neutral", "negative", "sentences"], int] = {}  # the paper's


class Optimizer(_Section):
    epochs: PositiveInt = 3
    tie: float = Field(default=0, ge=0)  # a later epoch is kept within so many points of the best
    average_with: NonNegativeInt | None = None  # also try the mean with this epoch; 0 is the start
    average_after: NonNegativeInt | None = None  # or the mean of every step after this epoch
    batch_size: PositiveInt = 32
    sorted_batches: PositiveInt = 100  # how many are sorted by length together
    encoder_rate: PositiveFloat = 1.5e-4
    frozen_layers: NonNegativeInt = 0  # the encoder's lowest, which then need no backward pass
    new_layer_rate: PositiveFloat = 7e-4
    clip: PositiveFloat = 5.0  # the largest norm of a gradient
    adversarial: NonNegativeFloat = 0.0  # see `adversary`; it doubles the time
    dropout: bool = True  # of little use where no sentence comes twice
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
    states: float = 0.0  # draws the words' states to those of `start`


class NetworkRecipe(_Section):
    kind: str
    name: str
    seed: int = 0
    encoder: str = ""
    encoder_credit: str = ""
    encoder_layers: list[NonNegativeInt] = []  # those to keep, counted from 0; all by default
    parser: Path | None = None  # the shipped parser by default
    lexicon: str | None = "vader"  # or a CSV file under the data folder
    max_pieces: int = Field(default=96, ge=32, le=250)
    dev_share: float = Field(default=0.1, gt=0, lt=1)  # of the training texts, if no file is named
    optimizer: Optimizer = Optimizer()


class OnePassRecipe(NetworkRecipe):
    kind: Literal["one-pass"]
    lexicon: str = "vader"
    categories: str = DEFAULT_SCHEME
    # Each is "shipped", a bundle's folder, or a recipe that is trained first.
    start: str | None = None  # brings its own encoder, parser, lexicon and network
    teachers: list[str] = []
    feed_forward: PositiveInt | None = None  # prunes each encoder layer to so many units
    synonyms: str | None = None  # a sentence encoder that tells which topics may mean the same
    network: OnePassConfig = OnePassConfig()
    loss: LossWeights = LossWeights()
    sources: list[Source] = []
    unlabelled: list[Unlabelled] = []
    dev: list[str] = []  # these choose the epoch and thresholds; else a share of the first source
    held_out: list[str] = []  # texts here and in `dev` are never trained on
    held_out_names: list[str] = []  # no topic that holds one of these words is trained on
    test: list[str] = []  # scored last, for the model card

    @property
    def all_sources(self) -> list[Source]:
        return [*self.sources, *self.unlabelled]

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if bool(self.teachers) != bool(self.unlabelled):
            raise ValueError("`teachers` and `unlabelled` need each other")
        if self.loss.states and not (self.start and self.teachers[:1] == [self.start]):
            raise ValueError("`loss.states` needs a `start` that is also the first of `teachers`")
        if not self.all_sources:
            raise ValueError("it needs `sources` to train on")
        return self


class PaperRecipe(NetworkRecipe, Credited):
    train: Split
    test: Split
    plain: bool = False  # the baseline: the encoder, and none of the paper's layers
    # ETESA's tables for SemEval-15 and -16 count distinct pairs, and omit each file's last row.
    semeval15_counting: bool = False


class KhgcnRecipe(PaperRecipe):
    kind: Literal["khgcn"]
    lexicon: str = "vader"
    network: KhgcnConfig = KhgcnConfig()


class EtesaRecipe(PaperRecipe):
    kind: Literal["etesa"]
    lexicon: None = None
    network: EtesaConfig = EtesaConfig()
    # For each judged pair, an epoch has so many `none` pairs: the hardest, and others in turn.
    near_miss_ratio: NonNegativeFloat = 0.0
    none_ratio: PositiveFloat = 1.0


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


Recipe = OnePassRecipe | KhgcnRecipe | EtesaRecipe | ParserRecipe


def load_recipe(name_or_path: str, changes: Sequence[str] = ()) -> Recipe:
    """Each change is a line of TOML, such as `network.k = 0.2`."""
    try:
        settings = _read(name_or_path, Path())
        for change in changes:
            settings = _merged(settings, tomllib.loads(change))
        adapter = TypeAdapter[Recipe](Annotated[Recipe, Field(discriminator="kind")])
        return adapter.validate_python(settings)
    except (ValueError, RecursionError) as error:
        raise AspectmillError(
            f"The recipe {name_or_path} is not valid: {describe(error)}. "
            f"Compare it with those in {_NAMED}."
        ) from None


def _read(name_or_path: str, folder: Path) -> dict[str, Any]:
    named = {path.stem: path for path in _NAMED.glob("*.toml")}
    path = named.get(name_or_path, folder / name_or_path)
    if not path.is_file():
        raise AspectmillError(
            f"There is no recipe {name_or_path!r}. "
            f"Give a TOML file, or one of: {', '.join(sorted(named))}."
        )
    own = {"name": path.stem, **tomllib.loads(path.read_text(encoding="utf-8-sig"))}
    return _merged(_read(str(own.pop("base")), path.parent), own) if "base" in own else own


def _merged(base: Any, change: Any) -> Any:
    if isinstance(base, dict) and isinstance(change, dict):
        return base | {key: _merged(base.get(key), value) for key, value in change.items()}
    return change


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
