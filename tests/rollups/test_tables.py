from collections import Counter
from datetime import UTC, datetime

import fastparquet
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beam_pipeline.rollups import refresh
from beam_pipeline.rollups.definitions import STORED
from tests.rollups.folders import commit, contents, month, review, said


def stored(folder, name):
    return pq.read_table(folder / name).to_pylist()


def test_a_rant_is_one_voice_and_a_repost_is_none(tmp_path):
    reviews = [
        review(*[said("price", term="fee", opinion="Steep")] * 9),
        review(said("price", term="fee", opinion="unfair"), said("price", "positive", "fee")),
        review(said("price", term="fee", opinion="unfair"), said("delivery", "neutral", "fee")),
        review(said("price", term="fee"), is_repost=True),
        review(),
        review(status="no_text"),
    ]
    commit(tmp_path, reviews)
    _, price = stored(tmp_path, "category_summary")
    [fee] = stored(tmp_path, "aspect_summary")
    for row in price, fee:
        counts = [row[key] for key in ("reviews", "negative", "mixed", "analyzed_reviews", "share")]
        assert counts == [3, 2, 1, 4, 0.75]
        assert row["net_sentiment"] == pytest.approx(-2 / 3)
        assert row["net_sentiment_high"] > 0  # three reviews prove nothing
    assert (fee["category"], fee["opinions"]) == ("price", "unfair, great, okay")


def test_months_are_utc_and_survive_the_file(tmp_path):
    commit(tmp_path, [review(said("price"), created_at=datetime(2025, 1, 31, 23, 59, tzinfo=UTC))])
    assert stored(tmp_path, "category_summary")[0]["month"] == datetime(2025, 1, 1, tzinfo=UTC)


def test_empty_rollups_keep_their_columns(tmp_path):
    commit(tmp_path / "empty", [])
    commit(tmp_path / "full", [review(said("price"), stars=1, product="a", created_at=month(1))])
    for name in STORED:
        empty, full = (pq.read_table(tmp_path / which / name) for which in ("empty", "full"))
        assert (len(empty), empty.schema) == (0, full.schema)
        [file] = (tmp_path / "empty" / name).iterdir()
        with file.open("rb") as opened:
            assert fastparquet.ParquetFile(opened).columns == full.column_names


def test_a_refresh_rewrites_nothing_and_leaves_no_stale_part(tmp_path, monkeypatch):
    monkeypatch.setattr(refresh, "_ROWS_PER_FILE", 2)
    commit(tmp_path, [review(said(name), stars=2) for name in "abcde"])
    before = {file: file.stat().st_ino for file in contents(tmp_path / "category_summary")}
    assert len(before) == 3
    commit(tmp_path, [])
    assert {file: file.stat().st_ino for file in contents(tmp_path / "category_summary")} == before
    commit(tmp_path, [review(said("z"))], replace=True)
    assert [row["category"] for row in stored(tmp_path, "category_summary")] == ["z"]


_SENTENCES = st.builds(said, st.sampled_from("abc"), st.sampled_from(["positive", "negative"]))
_REVIEWS = st.builds(
    lambda sentences, **columns: review(*sentences, **columns),
    st.lists(_SENTENCES, max_size=4),
    source=st.sampled_from(["shop", "tweets"]),
    product=st.sampled_from([None, "mug"]),
    created_at=st.sampled_from([None, month(1), month(2)]),
    stars=st.sampled_from([None, 1, 5]),
    is_repost=st.sampled_from([False, False, True]),
)


@settings(max_examples=15)
@given(st.lists(_REVIEWS, max_size=25))
def test_every_voice_is_counted_once(tmp_path_factory, reviews):
    folder = commit(tmp_path_factory.mktemp("counted"), reviews)
    expected = Counter(
        (row["source"], row["product"], category)
        for row in reviews
        if not row["is_repost"]
        for category in {sentence["category"] for sentence in row["sentences"]}
    )
    for name in "category_summary", "aspect_summary":
        found = Counter()
        for row in stored(folder, name):
            found[row["source"], row["product"], row["category"]] += row["reviews"]
            assert row["reviews"] == row["positive"] + row["negative"] + row["mixed"]
            assert row["net_sentiment_low"] <= row["net_sentiment"] <= row["net_sentiment_high"]
            assert 0 < row["share"] <= 1
        assert found == expected
