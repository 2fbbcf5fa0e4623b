"""Output folders of made-up rows, with no model."""

import random
import uuid
from datetime import UTC, datetime

import pyarrow as pa

from beam_pipeline.store.change import Change
from beam_pipeline.store.store import Settings, Store
from beam_pipeline.store.tables import TABLES, schema

OPINIONS = {"positive": "great", "neutral": "okay", "negative": "awful"}


def month(number):
    return datetime(2025, number, 15, tzinfo=UTC)


def said(category, polarity="negative", term=None, opinion=None, tail=""):
    """A sentence with one verdict."""
    term, opinion = term or category, opinion or OPINIONS[polarity]
    row = {"category": category, "polarity": polarity, "confidence": 0.9, "opinion": opinion}
    return row | {"term": term, "aspect": term, "sentence": f"The {term} is {opinion}{tail}."}


def review(*sentences, **columns):
    usual = {"source": "default", "status": "analyzed", "is_repost": False}
    return usual | {"review_id": uuid.uuid4().hex, "sentences": sentences} | columns


def commit(path, reviews, keep=(), replace=False):
    tables = {table: [] for table in TABLES}
    for row in reviews:
        text = ""
        for one in row["sentences"]:
            start, text = len(text), text + one["sentence"] + " "
            spans = {"sentence_start": start, "sentence_end": len(text) - 1}
            spans |= {"term_start": start + 4, "term_end": start + 4 + len(one["term"])}
            for table in "aspect_terms", "aspect_categories":
                tables[table].append(row | one | spans)
        tables["reviews"].append(row | {"text": text})
    store = Store(str(path))
    with store.locked():
        change = Change(store, Settings(model="none", scheme={}, keep=keep), uuid.uuid4().hex)
        for table, rows in tables.items():
            if replace:
                change.clear(table)
            change.add(table, [pa.RecordBatch.from_pylist(rows, schema(table, keep))])
        change.commit()
    return path


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def shop():
    """Two products over a year. The mug's lid starts to leak in October, which costs two stars."""
    chance, reviews = random.Random(0).random, []
    for i in range(960):
        product, number = ("Travel Mug", "Burr Grinder")[i % 2], i // 80 + 1
        leaks = chance() < (0.7 if product == "Travel Mug" and number >= 10 else 0.04)
        dear, tail = chance() < 0.25, f" in order {i}"
        sentences = [said("reliability", "negative", "lid", "leaky", tail)] * leaks
        sentences += [said("price", tail=tail)] * dear
        sentences += [said("appearance", "positive", "colour", tail=tail)] * (chance() < 0.5)
        sentences += [said("overall", "negative" if leaks else "positive", "thing", tail=tail)]
        stars = 5 - 2 * leaks - dear - (chance() < 0.3)
        columns = {"product": product, "created_at": month(number), "stars": stars}
        reviews.append(review(*sentences, **columns, country=("UK", "FR", None)[i % 3]))
    return reviews
