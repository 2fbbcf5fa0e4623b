"""Distil a narrow, quick spaCy tagger and parser from a full one."""

import itertools
import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.training.batchers import minibatch_by_words
from spacy.util import compile_infix_regex
from thinc.api import fix_random_seed
from tqdm import tqdm

from khgcn_models.errors import AspectmillError
from khgcn_models.labelled import read_rows
from khgcn_models.parsing import tokenize
from khgcn_models.training.recipe import ParserRecipe, find_files

# Reviewers leave out the space after punctuation: "tasty.service was slow", "fit(small)".
_INFIXES = (
    r"(?<=[^\W\d_]{2})\.(?=[^\W\d_]{2})",
    r"(?<=[^\W\d_])(?:[,:;/\\|+*~]+|-{2,})(?=\w)",
    r"(?<=\w)[,:;/](?=[^\W\d_])",
    r"(?<=\w\w)&(?=\w\w)",
    r"""[!?]+|[()\[\]{}"“”<>]""",
)
_HELD_OUT = 500
_WORDS_PER_STEP = 1000


def train_parser(recipe: ParserRecipe, data: Path, folder: Path) -> str:
    """Train on the teacher's parses, and report how far the student agrees on held-out texts."""
    rng, texts = random.Random(recipe.seed), []
    for path in find_files(data, recipe.files):
        found = [row.text for row in read_rows(path)]
        texts += rng.sample(found, min(recipe.texts_per_file, len(found)))
    rng.shuffle(texts)

    fix_random_seed(recipe.seed)
    student = _blank_student(recipe.width, recipe.depth)
    taught = _teach(student, recipe.teacher, texts)
    examples = list(tqdm(taught, "parsing", len(texts), unit="text"))
    cut = min(_HELD_OUT, len(examples) // 5)
    held_out, examples = examples[:cut], examples[cut:]
    optimizer = student.initialize(lambda: examples)
    batches = itertools.islice(_batches(examples), recipe.steps)
    for step, batch in enumerate(tqdm(batches, "training", recipe.steps, unit="step")):
        optimizer.learn_rate = 2e-3 * (1 - step / recipe.steps)
        student.update(batch, sgd=optimizer, drop=0.05)
    _save(student, recipe.width, recipe.depth, folder)
    return (
        "Agreement with the teacher on held-out texts: tags {tag_acc:.1%}, "
        "labelled arcs {dep_las:.1%}, sentence F1 {sents_f:.1%}."
    ).format(**student.evaluate(held_out))


def _blank_student(width: int, depth: int) -> Language:
    nlp = spacy.blank("en")
    tokenizer: Any = nlp.tokenizer
    # A URL needs its prefix, so that "tasty.service" is not taken for a host name.
    tokenizer.url_match = re.compile(r"(?:https?://|www\.)\S+$").match
    infixes = compile_infix_regex([*(nlp.Defaults.infixes or ()), *_INFIXES])
    tokenizer.infix_finditer = infixes.finditer
    embed = {
        "@architectures": "spacy.MultiHashEmbed.v2",
        "width": width,
        "attrs": ["NORM", "PREFIX", "SUFFIX", "SHAPE"],
        "rows": [5000, 500, 2000, 500],
        "include_static_vectors": False,
    }
    encode = {
        "@architectures": "spacy.MaxoutWindowEncoder.v2",
        "width": width,
        "depth": depth,
        "window_size": 1,
        "maxout_pieces": 3,
    }
    shared = {"@architectures": "spacy.Tok2VecListener.v1", "width": width, "upstream": "*"}
    models: dict[str, dict[str, Any]] = {
        "tok2vec": {"@architectures": "spacy.Tok2Vec.v2", "embed": embed, "encode": encode},
        "tagger": {"tok2vec": shared},
        "parser": {"tok2vec": shared, "hidden_width": width},
    }
    for name, model in models.items():
        nlp.add_pipe(name, config={"model": model})
    return nlp


def _teach(student: Language, teacher_name: str, texts: list[str]) -> Iterator[Example]:
    try:
        teacher = spacy.load(teacher_name, exclude=["ner", "lemmatizer", "attribute_ruler"])
    except OSError:
        raise AspectmillError(
            f"The teacher {teacher_name} is not installed. "
            f"Run: python -m spacy download {teacher_name}"
        ) from None
    teacher.tokenizer.from_bytes(student.tokenizer.to_bytes(exclude=["vocab"]))  # type: ignore[union-attr]
    for parsed in teacher.pipe((tokenize(teacher, text) for text in texts), batch_size=64):
        yield _as_typed(student, parsed, random.random() < 0.2, random.random() < 0.12)


def _as_typed(student: Language, parsed: Doc, lower: bool, bare: bool) -> Example:
    """The teacher's parse, on words that may have lost their capitals and punctuation."""
    kept = [
        word
        for word in parsed
        if not (bare and word.is_punct and word.dep_ != "ROOT" and not any(word.children))
    ]
    position = {word.i: i for i, word in enumerate(kept)}
    words = [word.lower_ if lower else word.text for word in kept]
    unparsed = Doc(student.vocab, words)
    for word, original in zip(unparsed, kept, strict=True):
        word.norm_ = original.norm_
    reference = Doc(
        student.vocab,
        words,
        tags=[word.tag_ for word in kept],
        heads=[position[word.head.i] for word in kept],
        deps=[word.dep_ for word in kept],
    )
    return Example(unparsed, reference)


def _batches(examples: list[Example]) -> Iterable[list[Example]]:
    while True:
        random.shuffle(examples)
        yield from minibatch_by_words(examples, _WORDS_PER_STEP)


def _save(student: Language, width: int, depth: int, folder: Path) -> None:
    # A fresh vocabulary keeps the training texts' words out of the saved parser.
    clean = _blank_student(width, depth)
    for name, pipe in student.pipeline:
        clean.get_pipe(name).from_bytes(pipe.to_bytes(exclude=["vocab"]), exclude=["vocab"])  # type: ignore[attr-defined]
    clean.to_disk(folder)
