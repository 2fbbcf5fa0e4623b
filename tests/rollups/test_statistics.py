"""The statistics against independent arithmetic, planted effects and noise."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipeline.rollups.definitions import rollup_sql


@pytest.fixture(scope="module")
def database():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection.execute("set TimeZone = 'UTC';" + rollup_sql("macros"))


@pytest.fixture(scope="module")
def rollup(database):
    """`faults` has a row per review and a column per category. Product 0 is null."""

    def compute(name, faults, product=0, stars=3.0, month=0, source=0):
        ids = np.arange(len(faults))
        product, stars, month, source, _ = np.broadcast_arrays(product, stars, month, source, ids)
        times = (np.datetime64("2024-01") + month).astype("datetime64[us]")
        reviews = pa.table(
            {
                "review_id": ids,
                "source": source,
                "product": pa.array(product, mask=product == 0),
                "stars": stars,
                "month": pa.array(times, pa.timestamp("us", "UTC")),
            }
        )
        row, column = np.nonzero(faults)
        verdicts = reviews.take(row).append_column("category", pa.array(column.astype(str)))
        polarity = pa.array(np.where(row % 5, "negative", "mixed"))
        database.register("counted_reviews", reviews)
        database.register("review_categories", verdicts.append_column("polarity", polarity))
        rows = database.sql(rollup_sql(name)).to_arrow_table().to_pylist()
        return sorted(rows, key=lambda row: int(row["category"]))

    return compute


def column(rows, name):
    return np.array([row[name] for row in rows])


@pytest.mark.parametrize(("products", "categories"), [(1, 4), (40, 100), (2000, 6)])
def test_stars_lost_is_least_squares_with_robust_errors(rollup, products, categories):
    random, n = np.random.default_rng(products), 8000
    product = random.integers(products, size=n)
    level, cost = random.random(products)[product], np.linspace(0, 1.5, categories)
    # Worse products draw more complaints, and complaints come together.
    faults = random.random((n, categories)) < (0.01 + 0.1 * level * random.random(n))[:, None]
    stars = 5 - 2 * level - faults @ cost + random.normal(size=n) * (0.3 + faults.sum(1))
    rows = rollup("rating_impact", faults, product, stars)

    both = np.column_stack([faults, stars])
    for item in np.unique(product):
        both[product == item] -= both[product == item].mean(0)
    x, y = both[:, :-1], both[:, -1]
    inverse = np.linalg.inv(x.T @ x)
    slopes = inverse @ x.T @ y
    pulls = (x @ inverse) * (y - x @ slopes)[:, None]
    errors = np.sqrt((pulls**2).sum(0) * n / (n - len(set(product)) - categories))
    assert column(rows, "stars_lost") == pytest.approx(-slopes, abs=1e-5)
    assert column(rows, "stars_lost_high") + slopes == pytest.approx(1.97 * errors, rel=0.02)
    assert column(rows, "drag") == pytest.approx(-slopes * faults.mean(0), abs=1e-5)
    assert np.abs((-slopes - cost) / errors).max() < 4
    assert rows[-1]["significant"]


@pytest.mark.parametrize("n", [60, 1000])
def test_intervals_hold_the_truth_and_noise_is_not_significant(rollup, n):
    random, covered, alarms = np.random.default_rng(n), [], 0
    for _ in range(25):
        faults = random.random((n, 12)) < 0.1
        stars = random.choice([1.0, 2, 3, 4, 5], n, p=[0.12, 0.05, 0.08, 0.15, 0.6])
        rows = rollup("rating_impact", faults, random.integers(4, size=n), stars)
        known = [row for row in rows if row["stars_lost"] is not None]
        covered += [row["stars_lost_low"] <= 0 <= row["stars_lost_high"] for row in known]
        alarms += any(column(rows, "significant"))
    assert len(covered) > 200
    assert np.mean(covered) >= 0.93
    assert alarms <= 2


def test_what_cannot_be_told_apart_gets_no_estimate(rollup):
    i = np.arange(400)
    twin, whole_product, lone, clear = i % 7 == 0, i < 100, i == 205, i % 5 == 0
    faults = np.column_stack([twin, twin, whole_product, lone, clear])
    rows = rollup("rating_impact", faults, i // 100, 5.0 - twin - whole_product - 2 * clear)
    assert list(column(rows, "stars_lost")) == [None, None, None, None, 2]
    assert list(column(rows, "complaints")) == list(faults.sum(0))


def test_equal_ratings_cost_nothing(rollup):
    [row] = rollup("rating_impact", np.arange(50)[:, None] % 3 == 0, stars=4.1)
    assert (row["stars_lost"], row["significant"]) == (0, False)


def changes(rollup, rates, each, seed=0):
    """`rates` is (product, month, category)."""
    product, month = np.indices(rates.shape[:2]).reshape(2, -1).repeat(each, 1)
    chances = rates[product, month]
    faults = np.random.default_rng(seed).random(chances.shape) < chances
    rows = rollup("changes", faults, product, month=month)
    return {(r["product"], r["month"].month, int(r["category"]), r["direction"]) for r in rows}


def test_planted_changes_are_found_once_each(rollup):
    rates = np.full((20, 12, 10), 0.08)
    rates[0, 7:, 1] = 0.4  # a lasting rise, in reviews with no product
    rates[3, 5, 2] = 0.5  # one bad month
    rates[5, :9, 3], rates[5, 9:, 3] = 0.3, 0  # mended altogether
    found = changes(rollup, rates, each=100) - {(3, 7, 2, "down")}  # the return may show
    assert found == {(None, 8, 1, "up"), (3, 6, 2, "up"), (5, 10, 3, "down")}


@pytest.mark.parametrize(
    ("products", "categories", "each"), [(1, 20, 15), (1, 100, 300), (1000, 3, 6)]
)
def test_noise_raises_almost_no_alarms(rollup, products, categories, each):
    rates = np.random.default_rng(0).beta(1, 8, (products, 1, categories)).repeat(12, 1)
    assert sum(len(changes(rollup, rates, each, seed)) for seed in range(10)) <= 1


def test_adding_a_harsher_source_is_no_change(rollup):
    month = np.r_[np.arange(1200) // 200, np.full(300, 5)]
    source = (np.arange(1500) >= 1200).astype(int)
    faults = np.where(source, True, np.arange(1500) % 10 == 0)[:, None]
    assert not rollup("changes", faults, month=month, source=source)
    assert rollup("changes", faults, month=month)


@given(st.integers(1, 300), st.integers(1, 900), st.floats(0, 1), st.floats(0, 1))
def test_fisher_p_closely_bounds_the_exact_sum(database, n, m, first, second):
    a, b = round(first * n), round(second * m)
    ways = [math.comb(n, k) * math.comb(m, a + b - k) for k in range(a + b + 1)]
    exact = min(1, 2 * min(sum(ways[a:]), sum(ways[: a + 1])) / sum(ways))
    [(p,)] = database.sql(f"select fisher_p({a}, {n}, {b}, {m})").fetchall()
    assert exact * 0.9999 - 1e-300 <= p <= (1.15 * exact + 1e-300 if exact < 0.01 else 1)


@pytest.mark.parametrize("n", [5, 20, 200])
def test_the_net_sentiment_interval_covers(database, n):
    draws = np.random.default_rng(n).multinomial(n, [0.7, 0.1, 0.2], 4000)
    database.register("draws", pa.table({"up": draws[:, 0], "down": draws[:, 1]}))
    inside = f"0.6 between net_bound(up, down, {n}, -1) and net_bound(up, down, {n}, 1)"
    assert 0.93 < database.sql(f"select avg(({inside})::int) from draws").fetchall()[0][0] < 0.995
