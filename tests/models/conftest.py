import itertools
import json

import pytest
import torch
from tokenizers import Tokenizer
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from khgcn_models.bundle import SHIPPED, TOKENIZER, open_bundle
from khgcn_models.frontend import Frontend

THINGS = {"soup": "food", "bread": "food", "pasta": "food", "waiter": "service"}
VERDICTS = {"lovely": "positive", "superb": "positive", "awful": "negative", "dull": "negative"}
OPENINGS = ("The", "Our", "Today the", "Honestly the", "My", "Their", "Again the", "So the")


@pytest.fixture(scope="session")
def frontend():
    return Frontend.of(open_bundle())


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """An untrained BERT, small enough to train in seconds."""
    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = Tokenizer.from_file(str(SHIPPED / TOKENIZER))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2}
    BertModel(BertConfig(num_hidden_layers=1, **sizes)).save_pretrained(folder)
    return folder


def labelled(opening, thing, verdict):
    text = f"{opening} {thing} was {verdict}."
    start, opinion = len(opening) + 1, text.index(verdict)
    label = {"category": THINGS[thing], "polarity": VERDICTS[verdict]}
    span = {"start": start, "end": start + len(thing), "opinions": [[opinion, len(text) - 1]]}
    topics = [label | {"category": thing}]
    return {"text": text, "terms": [span | label], "categories": [label], "topics": topics}


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    splits = {"train": OPENINGS[:6], "dev": OPENINGS[6:7], "test": OPENINGS[7:]}
    for name, openings in splits.items():
        rows = itertools.starmap(labelled, itertools.product(openings, THINGS, VERDICTS))
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


@pytest.fixture(scope="session")
def scores_of(cli):
    def scores_of(bundle, file, categories):
        options = ["--model", bundle, "--categories", categories, "--json"]
        return json.loads(cli("evaluate", file, *options).stdout)[str(file)]

    return scores_of
