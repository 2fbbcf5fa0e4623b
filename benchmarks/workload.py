"""The texts that the benchmarks time."""

import gzip
import json
import random
from collections.abc import Iterable
from pathlib import Path


def sample(data: Path, count: int, pattern: str = "*", seed: int = 0) -> list[str]:
    """Distinct reviews and posts, drawn from every matching file of `unlabelled/`."""
    texts: dict[str, None] = {}
    for path in sorted((data / "unlabelled").glob(f"{pattern}.jsonl.gz")):
        with gzip.open(path) as lines:
            texts |= dict.fromkeys(json.loads(line)["text"] for line in lines)
    return random.Random(seed).sample(list(texts), count)


def word_count(texts: Iterable[str]) -> int:
    return sum(len(text.split()) for text in texts)


def write_jsonl(path: Path, texts: Iterable[str]) -> Path:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path
