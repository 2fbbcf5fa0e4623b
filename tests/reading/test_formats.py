import io
import json
import pickle
from datetime import UTC, datetime

import fsspec
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from beam_pipeline.reading.formats import json_values
from khgcn_models.errors import AspectmillError

HOT, COLD = {"id": 1, "text": "Hot"}, {"id": 2, "text": "Cold"}


@pytest.mark.parametrize("ending", ["gz", "bz2", "zst", "xz"])
def test_compressed_file_is_read_whole_or_refused(texts, tmp_path, ending):
    with fsspec.open(tmp_path / f"a.{ending}", "wt", compression="infer") as file:
        file.write("id,text\n" + "".join(f"{n},Hot\n" for n in range(2000)))
    packed = (tmp_path / f"a.{ending}").read_bytes()
    assert texts(packed * 2, f"A.CSV.{ending.upper()}") == ["Hot"] * 4000
    with pytest.raises(AspectmillError, match="cannot be read"):
        texts(packed[:-20], f"a.csv.{ending}")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "pages",
    [
        [HOT, COLD],
        [[HOT, {**COLD, "rating": float("nan")}]],
        [{"data": [HOT], "includes": {"tweets": [COLD]}}, {"meta": {}}, {"data": [COLD]}],
        [[{"results": [HOT]}, {"results": []}, {"results": [COLD]}]],
        [{"message": "OK", "data": [HOT, COLD]}],
        [{"description": "A kettle", "reviews": [HOT, COLD]}],
        [{"data": {"children": [{"data": HOT}, {"data": COLD}]}}],
        [{"feed": {"entry": [{"content": {"label": "Hot"}}, {"content": {"label": "Cold"}}]}}],
        [{**HOT, "comments": [{"text": "Thanks"}], "reply": {"text": "Sorry"}}, COLD],
        [HOT, {"id": 2, "body": "Cold"}],
        [{"liked_reviews": [HOT], "questions": [{"text": "Big?"}], "rest": {"all": [COLD]}}],
        [{"description": "A kettle", "best": [HOT], "worst": [{"body": "Cold"}]}],
        [{"ann": HOT, "bob": COLD}],
        [{"count": 2, "reviews": {"-Nx": {"review": HOT}, "-Ny": {"review": COLD}}}],
        [{"kettle": {"k1": HOT}, "fridge": {"f1": COLD}}],
        [{"A1": {"description": "Pot", "reviews": [HOT]}, "A2": {"reviews": [COLD]}}],
        [{"@type": "Product", "description": "Pot", "review": [HOT, COLD]}],
        [{"items": [{"snippet": HOT, "replies": {"comments": [{"snippet": COLD}]}}]}],
        [{"feed": [{"post": {"record": HOT}}, {"post": {"record": COLD}}]}],
    ],
)
def test_json_shapes(texts, pages, indent):
    content = "\n".join(json.dumps(page, indent=indent) for page in pages)
    assert texts(content, "a.json") == ["Hot", "Cold"]


@pytest.mark.parametrize("product_last", [False, True])
def test_page_too_large_to_hold_gives_the_same_records(read, monkeypatch, product_last):
    reviews = [{"id": n, "text": "Hot", "images": [{"url": "x"}]} for n in range(200)]
    page = {"product": "Kettle", "page": {"reviews": reviews}, "n": 2}
    content = json.dumps(page, indent=1, sort_keys=product_last)
    whole = read(content, "a.json")
    assert [(r.product, r.text) for r in whole] == [("Kettle", "Hot")] * 200
    monkeypatch.setattr(json_values, "WINDOW", 500)
    assert read(content, "a.json") == whole


@pytest.mark.parametrize("review", ["<review>{}</review>", "<review><text>{}</text></review>"])
def test_xml_product_holds_its_reviews(read, review):
    reviews = "".join(map(review.format, ("Hot", "Cold")))
    records = read(f"<shop><item><sku>M1</sku><reviews>{reviews}</reviews></item></shop>", "a.xml")
    assert [(r.product, r.text) for r in records] == [("M1", "Hot"), ("M1", "Cold")]


def test_cut_json_array_is_refused(read):
    with pytest.raises(AspectmillError, match="cut short at line 3"):
        read('[\n{"text": "Hot"},\n{"text": "Cold"}', "a.json")


def test_bad_json_lines_are_rejects(texts):
    content = '{"text": "Cut\n{"text": "Hot \\ud83d"}\n7\nnull\n{"id": 3}\n'
    assert texts(content, "a.jsonl") == [None, "Hot \ufffd", None, None, ""]


@pytest.mark.parametrize(
    ("late", "stars", "dates"),
    [
        ([{"rating": 4}, {"rating": 9}], [None, None], [None, None]),
        ([{"Rating (1-10)": 4}, {"stars": 4}], [2, 4], [None, None]),
        ([{"date": "01/02/2024"}, {"date": "31/01/2024"}], [None, None], ["02-01", "01-31"]),
    ],
)
def test_a_late_field_has_its_own_scale_and_order(read, late, stars, dates):
    lines = (json.dumps({"text": "Hot"} | fields) for fields in [{}] * 600 + late)
    records = read("\n".join(lines), "a.jsonl")[600:]
    assert [r.stars for r in records] == stars
    assert [r.created_at and f"{r.created_at:%m-%d}" for r in records] == dates


def test_kinds_of_record_share_a_text_field_and_keep_their_own_others(read):
    first = {"text": "Hot", "stars": 4, "date": "2024-05-01"}
    second = {"text": "Cold", "rating": 2, "created_at": "2024-06-01"}
    records = read("\n".join(map(json.dumps, [first, second])), "a.jsonl")
    assert [(r.stars, r.created_at.month) for r in records] == [(4, 5), (2, 6)]


def test_a_late_date_that_could_be_either_is_refused(read):
    with pytest.raises(AspectmillError, match="could start with the day or the month"):
        read('{"text": "Hot"}\n' * 600 + '{"text": "Cold", "date": "01/02/2024"}', "a.jsonl")


def test_field_that_first_appears_late(read):
    content = '{"text": "Hot"}\n' * 600 + '{"text": "Cold", "stars": 2, "shop": "A\\ud83d"}'
    last = read(content, "a.jsonl", keep=("shop",))[-1]
    assert (last.stars, last.kept) == (2, {"shop": "A?"})


@pytest.mark.parametrize(
    ("content", "name"),
    [("id,text\n", "a.csv"), ("", "a.csv"), ("[]", "a.json"), ('{"data": [], "n": "0"}', "a.json")],
)
def test_no_records(read, content, name):
    assert read(content, name) == []


def test_parquet(read):
    time = datetime(2024, 3, 1, tzinfo=UTC)
    table = {"id": [7.0, None], "review": [{"text": "Hot"}, None], "date": [time, None]}
    pq.write_table(pa.table(table), file := io.BytesIO())
    assert [(r.source_id, r.text, r.created_at) for r in read(file.getvalue(), "part-0")] == [
        ("7", "Hot", time),
        (None, "", None),
    ]


def test_every_sheet_of_reviews_is_read(inspect, read):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheets = {
        "May": [
            ["May"],
            [],
            [None, "Review", "Date", "Stars"],
            [None, "Hot", datetime(2024, 5, 1), 4],
        ],
        "June": [["date", "comment", "Rating (1-10)"], [45444, "Cold_x000D_\nwet", 4]],
    }
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    records = read(file.getvalue(), "a.xlsx")
    assert [(r.text, r.created_at.month) for r in records] == [("Hot", 5), ("Cold\nwet", 6)]
    assert [r.stars for r in records] == [4, 2]
    _, layout = inspect(file.getvalue(), "a.xlsx")
    assert "skipped" in layout.notes[0]
    assert pickle.loads(pickle.dumps(layout)) == layout


def test_semeval(read):
    sentences = (
        '<sentences><sentence id="1"><text>Hot.</text></sentence>'
        '<sentence id="2"><text>Cold.</text><aspectTerms/></sentence></sentences>'
    )
    assert [(r.source_id, r.text) for r in read(sentences, "a.xml")] == [
        ("1", "Hot."),
        ("2", "Cold."),
    ]
    (review,) = read(f'<Reviews><Review rid="9">{sentences}</Review></Reviews>', "a.gold")
    assert (review.source_id, review.text) == ("9", "Hot. Cold.")


@pytest.mark.parametrize(
    ("content", "name"),
    [(b"PAR1 cut", "a.parquet"), (b"PK\3\4", "a.zip"), (b"PK\3\4", "a.xlsx"), (b"<a><b", "a.xml")],
)
def test_damaged_file_is_named(read, content, name):
    with pytest.raises(AspectmillError, match=name):
        read(content, name)


@pytest.mark.parametrize("window", [500, json_values.WINDOW])
@pytest.mark.parametrize("entry", [HOT, [HOT], {"reviews": [HOT]}])
def test_records_under_every_key_are_read(texts, monkeypatch, entry, window):
    monkeypatch.setattr(json_values, "WINDOW", window)
    content = json.dumps({f"K{n}": entry for n in range(300)}, indent=1)
    assert texts(content, "a.json") == ["Hot"] * 300


def test_keys_can_name_a_record_or_a_product(read):
    assert read(json.dumps({"k7": {"text": "Hot"}}), "a.json")[0].source_id == "k7"
    assert read(json.dumps([{"node": {"text": "Hot"}}]), "a.json")[0].source_id is None
    content = json.dumps({"Pot": [{**HOT, "stars": 1}], "Pan": [{"stars": 5}]})
    records = read(content, "a.json", product_column="json_path")
    assert [(r.product, r.text) for r in records] == [("Pot", "Hot"), ("Pan", "")]


def test_a_thread_is_read_to_its_end_and_votes_are_not_stars(read):
    def listing(*children):
        return {"data": {"children": children}}

    def comment(body, replies=""):
        return {"data": {"subreddit": "tea", "score": 3, "body": body, "replies": replies}}

    more = {"kind": "more", "data": {"count": 9}}
    page = listing(comment("Hot", listing(comment("Wet", listing(comment("Cold"), more)))))
    records = read(json.dumps(page), "a.json")
    assert [(r.text, r.rating) for r in records] == [("Hot", None), ("Wet", None), ("Cold", None)]


def test_nested_texts_that_are_not_read_are_named(inspect):
    _, layout = inspect(json.dumps([{**HOT, "replies": [{"text": "Sorry"}]}]), "a.json")
    assert "nested in replies" in layout.notes[0]


def test_a_developers_answer_is_not_a_record(read):
    own = {"text": "Hot", "starRating": 2, "lastModified": {"seconds": "1709251200"}}
    comments = [{"userComment": own}, {"developerComment": {"text": "Sorry"}}]
    (record,) = read(json.dumps({"reviews": [{"reviewId": "a", "comments": comments}]}), "a.json")
    assert (record.source_id, record.text, record.stars) == ("a", "Hot", 2)
    assert record.created_at.year == 2024


def test_schema_org_gives_the_product_and_the_scale(read):
    review = {"reviewBody": "Hot", "reviewRating": {"ratingValue": 4, "bestRating": 10}}
    page = {"@type": "Product", "name": "Pot", "description": "Fine", "review": [review]}
    (record,) = read(json.dumps(page), "a.json")
    assert (record.product, record.text, record.stars) == ("Pot", "Hot", 2)


@pytest.mark.parametrize("lead", [" " * 200, ", " * 200])
def test_a_long_gap_before_a_line_takes_no_time(texts, lead):
    assert len(texts(f'{{"text": "Hot"}}\n{lead}{{"text": "Cold"}}\n', "a.jsonl")) == 2


def test_xml_lists_get_a_line_an_item(texts):
    review = "<text>Too <b>h</b>ot</text><pros><pro>Lid</pro><pro>Cord</pro></pros>"
    assert texts(f"<reviews><review>{review}</review></reviews>", "a.xml") == ["Too hot\nLid\nCord"]
