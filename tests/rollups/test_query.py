import csv
import io
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipeline.rollups.formats import as_csv, as_json, as_table
from tests.rollups.folders import commit, contents, shop

QUESTIONS = re.findall(
    r"```sql\n(.*?)```", (Path(__file__).parents[2] / "docs/queries.md").read_text(), re.S
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return commit(tmp_path_factory.mktemp("shop[1]"), shop(), keep=("country",))


def test_the_docs_ask_ten_questions():
    assert len(QUESTIONS) == 10


@pytest.mark.parametrize("sql", QUESTIONS, ids=range(1, len(QUESTIONS) + 1))
def test_each_documented_question_has_an_answer(cli, folder, sql):
    assert json.loads(cli("query", folder, sql, "--format", "json").stdout)


def test_formats(cli, folder):
    sql = """select -1.5 as n, sum(2) as n, null as gap, '=1+1' as "@text", 'nan'::double as odd,
        timestamptz '2025-03-01 01:00:00+01' as at, [1] as list; -- the end"""
    table, as_text, objects = (
        cli("query", folder, sql, "--format", form).stdout for form in ("table", "csv", "json")
    )
    assert table.splitlines()[2].split() == ["-1.5", "2", "=1+1", "nan", "2025-03-01", "[1]"]
    assert as_text == "n,n_1,gap,'@text,odd,at,list\n-1.5,2,,'=1+1,nan,2025-03-01 00:00:00,[1]\n"
    plain = {"n": -1.5, "n_1": 2, "gap": None, "@text": "=1+1", "odd": None, "list": [1]}
    assert json.loads(objects) == [plain | {"at": "2025-03-01T00:00:00+00:00"}]


@pytest.mark.parametrize("count", [0, 2500])
def test_no_rows_and_many_pages(cli, folder, count):
    sql = f"select i from range({count}) as t(i) order by i desc"
    expected = list(reversed(range(count)))
    objects = json.loads(cli("query", folder, sql, "--format", "json").stdout)
    assert [row["i"] for row in objects] == expected
    assert cli("query", folder, sql, "--format", "csv").stdout.split() == ["i", *map(str, expected)]
    assert list(map(int, re.findall(r"\d+", cli("query", folder, sql).stdout))) == expected


@pytest.mark.parametrize("sql", ["show tables", "describe review_categories", "summarize changes"])
def test_the_tables_can_be_explored(cli, folder, sql):
    assert "categor" in cli("query", folder, sql).stdout


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("selec 1", "syntax error"),
        ("from review", "category_summary"),
        ("select nothing_such from reviews", "nothing_such"),
        ("select text::int from reviews", "Correct the SQL"),
        ("select \udcff", "Correct the SQL"),
        ("copy (pivot reviews on product) to 'DIR/new.csv'", "SQL"),
        ("", "one SELECT"),
        ("select 1; select 2", "one SELECT"),
        ("delete from reviews", "only reads"),
        ("copy (select 1) to 'DIR/changes/part-00001.parquet'", "only reads"),
        ("explain analyze copy (select 1) to 'DIR/new.csv'", "only reads"),
        ("export database 'DIR'; select 1", "only reads"),
        ("attach 'DIR/new.db'; select 1", "only reads"),
    ],
)
def test_bad_sql_is_explained_and_changes_nothing(cli, folder, sql, message):
    before = contents(folder)
    result = cli("query", folder, sql.replace("DIR", str(folder)), status=1)
    assert message in result.stderr
    assert (result.stdout, contents(folder)) == ("", before)


@given(st.text(st.sampled_from("=+-@\t\r\n \x1b\x9b\",'a1é"), min_size=1))
def test_text_stays_text(text):
    pages = [[(text,)]]
    [_, [cell]] = csv.reader(io.StringIO("".join(as_csv(["text"], pages)), newline=""))
    assert cell in (text, f"'{text}")
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert json.loads("".join(as_json(["text"], pages))) == [{"text": text}]
    assert "".join(as_table(["text"], pages)).replace("\n", "", 3).isprintable()
