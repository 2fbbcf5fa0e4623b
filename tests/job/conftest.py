import csv
import itertools
from pathlib import Path

import duckdb
import pytest

from beam_pipeline.job import plan, work

THINGS = ("soup", "waiter", "battery", "screen", "room", "price", "delivery")
VERDICTS = ("lovely", "terrible", "excellent", "awful", "great")
COUNTS = "records_read, added, replaced, already_known, rejected"


class Tables:
    """An output folder, read as any user would read it."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def __str__(self):
        return str(self.folder)

    def rows(self, table, columns="*", where="true"):
        query = f"select {columns} from read_parquet(?) where {where} order by all"
        with duckdb.connect() as database:
            found = database.sql(query, params=[f"{self.folder}/{table}/**/*.parquet"])
            return [tuple(row.values()) for row in found.to_arrow_table().to_pylist()]

    def column(self, table, column, where="true"):
        return [value for (value,) in self.rows(table, column, where)]

    def counts(self):
        """Those of the latest run."""
        _, read, *parts = self.rows("runs", f"finished_at, {COUNTS}")[-1]
        assert read == sum(parts)
        return dict(zip(("added", "replaced", "known", "rejected"), parts, strict=True))

    def content(self):
        """Every row that does not depend on when or where the job ran."""
        return {
            "reviews": self.rows("reviews", "* exclude (run_id, source_file)"),
            "rejects": self.rows("rejects", "record_number, reason"),
        } | {t: self.rows(t) for t in ("aspect_terms", "aspect_categories", "category_summary")}

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def tables():
    return Tables


@pytest.fixture
def out(tmp_path):
    return Tables(tmp_path / "out")


@pytest.fixture(scope="session")
def run(cli):
    def run(inputs, output, *options, status=0):
        inputs = inputs if isinstance(inputs, list) else [inputs]
        return cli("run", *inputs, "-o", output, "--workers=1", *options, status=status)

    return run


def write_export(path, rows, header):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


@pytest.fixture
def export(tmp_path):
    numbers = itertools.count(1)

    def export(*rows, header="id,review", name=None):
        return write_export(tmp_path / "in" / (name or f"{next(numbers)}.csv"), rows, header)

    return export


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Seventy reviews, one without text, and a record with too many fields."""
    rows = [
        (n, f"P{n % 3}", f"2024-0{n % 9 + 1}-15", n % 5 + 1, f"Café {n} ☕. The {a} was {b}.")
        for n, (a, b) in enumerate(2 * list(itertools.product(THINGS, VERDICTS)))
    ]
    rows += [(70, "P0", "", "", "[deleted]"), (71, "P0", "", 1, "one field", "too many")]
    path = tmp_path_factory.mktemp("sample") / "sample.csv"
    return write_export(path, rows, "id,product,date,rating,review")


@pytest.fixture(scope="session")
def undisturbed(run, sample, tmp_path_factory):
    """The sample after a plain run. No test changes it."""
    folder = Tables(tmp_path_factory.mktemp("undisturbed"))
    folder.result = run(sample, folder)
    return folder


@pytest.fixture
def small_units(monkeypatch):
    """The sample becomes about a dozen units."""
    monkeypatch.setattr(plan, "_UNIT_CHARACTERS", 500)


@pytest.fixture
def on_mined(monkeypatch):
    """Call back, with the count so far, each time that this process has mined a unit."""
    write = work.WorkFiles.write  # the real one, so that a later watch replaces an earlier

    def watch(callback=lambda count: None):
        mined = []

        def watched(files, name, rows):
            write(files, name, rows)
            if files.folder.url.endswith("mined"):
                mined.append(name)
                callback(len(mined))

        monkeypatch.setattr(work.WorkFiles, "write", watched)
        return mined

    return watch


@pytest.fixture
def break_model(monkeypatch):
    """Make the model fail on any batch with a text that holds the given word."""
    from khgcn_models.miner import Miner

    judge = Miner.judge

    def on(word):
        def failing(miner, texts, *rest, **options):
            if word is not None and any(word in text for text in texts):
                raise RuntimeError("bad tensor shape")
            return judge(miner, texts, *rest, **options)

        monkeypatch.setattr(Miner, "judge", failing)

    return on
