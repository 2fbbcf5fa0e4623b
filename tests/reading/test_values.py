from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from beam_pipeline.reading.ratings import parse_rating
from beam_pipeline.reading.times import parse_time
from khgcn_models.errors import AspectmillError


def column(name, *cells):
    return f"text\t{name}\n" + "".join(f"Hot\t{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cell", "rating", "stars"),
    [
        ("4,0", 4, 4),
        ("4/5", 4, 4),
        ("Rated 3 out of 5 stars", 3, 3),
        ("8 / 10", 8, 4),
        ("80%", 80, 4),
        ("★★☆☆☆", 2, 2),
        ("FOUR", 4, 4),
        ("0", 0, None),
        ("-1", None, None),
        ("NaN", None, None),
    ],
)
def test_ratings(read, cell, rating, stars):
    (record,) = read(column("rating", cell))
    assert (record.rating, record.stars) == (rating, stars)


def test_unstated_scale_leaves_no_stars_even_when_it_shows_late(inspect, read):
    content = column("rating", *[4] * 600, 10)
    assert "--rating-scale" in inspect(content)[1].notes[0]
    assert {record.stars for record in read(content)} == {None}
    assert {record.stars for record in read(content, rating_scale=10)} == {2, 5}
    assert read(column("Rating (1-10)", 4))[0].stars == 2


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024-03-01T10:00:00+02:00", "2024-03-01 08:00"),
        ("Fri Mar 01 10:00:00 +0000 2024", "2024-03-01 10:00"),
        ("Fri Mar 01 2024 10:00:00 GMT+0100 (Central European Time)", "2024-03-01 09:00"),
        ("March 1, 2024 10:00 PM EST", "2024-03-02 03:00"),
        ("Reviewed in Canada on March 1, 2024", "2024-03-01"),
        ("24-02-2024 11.35", "2024-02-24 11:35"),
        ("01.03.2024", "2024-03-01"),
        ("1-Mar-24", "2024-03-01"),
        ("March 2024", "2024-03-01"),
        ("2024-03", "2024-03-01"),
        ("20240301", "2024-03-01"),
        ("45352.5", "2024-03-01 12:00"),
        ("1709251200", "2024-03-01"),
        ("1709251200000", "2024-03-01"),
        *((cell, None) for cell in ("0", "1970-01-01", "2 weeks ago", "March 1", "4 mars 2024")),
    ],
)
def test_times(read, cell, expected):
    time = expected and datetime.fromisoformat(expected).replace(tzinfo=UTC)
    assert read(column("date", cell))[0].created_at == time


@pytest.mark.parametrize(("witness", "month"), [("31/01/2024", 2), ("1/31/2024", 1)])
def test_any_date_in_the_file_settles_the_order(read, witness, month):
    records = read(column("date", "2024/01/02", *["01/02/2024"] * 600, witness))
    assert [record.created_at.month for record in records[:2]] == [1, month]


@pytest.mark.parametrize(
    ("others", "time_format"),
    [((), None), (("31/01/2024", "1/31/2024"), None), ((), "%Y-%m-%d"), (("1/31/24",), "%d/%m/%Y")],
)
def test_day_and_month_are_not_guessed(read, others, time_format):
    with pytest.raises(AspectmillError, match="--time-format"):
        read(column("date", "01/02/2024", *others), time_format=time_format)


def test_time_format_gives_the_order(read):
    records = read(column("date", "01/02/2024", "01/03/2024 10:00"), time_format="%d/%m/%Y")
    assert [record.created_at.month for record in records] == [2, 3]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text("0123456789 ./-:+,eTZ%Mar²") | st.floats() | st.integers())
def test_no_cell_breaks_a_parser(cell):
    time, rating = parse_time(cell), parse_rating(cell)
    assert time is None or time.tzinfo == UTC
    assert rating is None or rating.value >= 0
