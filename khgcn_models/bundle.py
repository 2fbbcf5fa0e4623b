"""A bundle: a folder with all that inference needs. Nothing in it is unpickled."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from khgcn_models.errors import AspectmillError, describe

FORMAT = 1
SHIPPED = Path(__file__).with_name("shipped")

MANIFEST = "manifest.json"
CARD = "MODEL_CARD.md"
PARSER = "parser"
TOKENIZER = "tokenizer.json"
KNOWLEDGE = "knowledge.json"
WEIGHTS = "weights.bin"  # read by both graphs
INT8_GRAPH = "int8.onnx"
FLOAT_GRAPH = "float.onnx"


class Thresholds(BaseModel, frozen=True):
    term: float = 0.5  # that a word is part of a term
    category: float = 0.5  # of a category's likeliest polarity; for ETESA, of all three


class Curve(BaseModel, frozen=True):
    """A line from the log-odds that the network gives to those that hold: see `calibration`."""

    slope: float = 1.0
    shift: float = 0.0


class Settings(BaseModel, frozen=True):
    """All that decides a result, apart from the files."""

    kind: Literal["one-pass", "khgcn", "etesa"]
    max_pieces: int
    category_width: int = 0  # of a one-pass network's category vectors
    categories: tuple[str, ...] = ()  # an ETESA bundle's own
    thresholds: Thresholds = Thresholds()
    term_curve: Curve = Curve()
    category_curve: Curve = Curve()
    familiar: tuple[str, ...] = ()  # the category names that training met often, as `name_key`s


class Port(BaseModel, frozen=True):
    """An input or output of the graphs. The shape leaves out the batch; -1 is any size."""

    name: str
    dtype: Literal["int32", "float32"]
    shape: list[int]


class Manifest(BaseModel, frozen=True):
    format: int
    name: str
    fingerprint: str
    settings: Settings
    inputs: list[Port]
    outputs: list[Port]
    files: dict[str, str]  # path -> SHA-256
    training: dict[str, Any]  # the recipe and the encoder's configuration


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    @property
    def label(self) -> str:
        return f"{self.manifest.name}@{self.manifest.fingerprint[:12]}"


def open_bundle(folder: Path = SHIPPED) -> Bundle:
    """Read a bundle's manifest, and check every file against it."""
    if not (folder / MANIFEST).is_file():
        raise AspectmillError(
            f"{folder} is not a bundle: it has no {MANIFEST}. "
            "Give a folder that `aspectmill train` wrote, or leave out --model."
        )
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        if fields["format"] > FORMAT:
            raise AspectmillError(
                f"The bundle {folder} has format {fields['format']}, and this aspectmill reads "
                f"formats up to {FORMAT}. Upgrade aspectmill."
            )
        manifest = Manifest.model_validate(fields)
        if manifest.fingerprint != _fingerprint(manifest.settings, manifest.files):
            raise ValueError(f"{MANIFEST} does not match its fingerprint")
        for name, digest in manifest.files.items():
            if _digest(folder / name) != digest:
                raise ValueError(f"{name} does not match its checksum")
    except (OSError, ValueError, KeyError, TypeError) as error:
        remedy = "Reinstall aspectmill." if folder == SHIPPED else "Copy or train it again."
        raise AspectmillError(
            f"The bundle {folder} is damaged: {describe(error)}. {remedy}"
        ) from None
    return Bundle(folder, manifest)


def seal(
    folder: Path,
    name: str,
    settings: Settings,
    ports: tuple[list[Port], list[Port]],
    training: dict[str, Any],
) -> Bundle:
    """Write the manifest of a folder whose other files are in place."""
    paths = [folder / name for name in (TOKENIZER, KNOWLEDGE, WEIGHTS, INT8_GRAPH, FLOAT_GRAPH)]
    paths += sorted(filter(Path.is_file, (folder / PARSER).rglob("*")))
    files = {path.relative_to(folder).as_posix(): _digest(path) for path in paths}
    manifest = Manifest(
        format=FORMAT,
        name=name,
        fingerprint=_fingerprint(settings, files),
        settings=settings,
        inputs=ports[0],
        outputs=ports[1],
        files=files,
        training=training,
    )
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return Bundle(folder, manifest)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fingerprint(settings: Settings, files: dict[str, str]) -> str:
    # Defaults are left out, so that a setting added later leaves stored fingerprints valid.
    content = json.dumps([settings.model_dump(exclude_defaults=True), files], sort_keys=True)
    return hashlib.sha256(content.encode()).hexdigest()
