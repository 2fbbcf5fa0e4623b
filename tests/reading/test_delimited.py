import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from khgcn_models.errors import AspectmillError

WORDS = st.lists(st.sampled_from(["lid", "é", ",", ";", "\t", "|", '"', "\n", " ", "7", "\\"]))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    st.lists(WORDS.map(lambda words: f"Good {''.join(words)} pan"), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_dialect_gives_back_what_was_written(read, written, delimiter, end, quoting, encoding):
    file = io.StringIO(newline="")
    writer = csv.writer(file, delimiter=delimiter, lineterminator=end, quoting=quoting)
    writer.writerows([("id", "review", "stars"), *((n, text, 4) for n, text in enumerate(written))])
    records = read(file.getvalue().encode(encoding))
    assert [(r.source_id, r.text, r.stars) for r in records] == [
        (str(n), text, 4) for n, text in enumerate(written)
    ]


@pytest.mark.parametrize(
    "content",
    [
        "id,text\r1,Hot\r2,Cold",
        "sep=;\nid;text\n1;Hot\n2;Cold\n;\n;\n",
        "Spring reviews,\nProduct,Kettle\n\nid,text\n1,Hot\n  \n2,Cold\nTotal,2\n",
        'id, Review Text ,\n1, "Hot",\n2, Cold,\n',
        "id,text\n1,Hot\n\ufeffid,text\n2,Cold\n",
        "id,text,note\n1,Hot\n2,Cold,,\n",
        'EndDate,Finished,text\nEnd Date,Finished,Why?\n{"ImportId":"a"},b,c\n,1,Hot\n,1,Cold\n',
        "Respondent ID,Comments\n,Open-Ended Response\n1,Hot\n2,Cold\n",
        "Spring reviews\n\nreview\nHot\nCold\n",
    ],
)
def test_table_is_found_among_clutter(texts, content):
    assert texts(content) == ["Hot", "Cold"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('1,"Hot,5\n2,Cold,4\n3,Wet,3\n', [None, "Cold", "Wet"]),
        ('1,"Hot,5\n2,"Cold, wet",4\n', [None, "Cold, wet"]),
        ('1,"Hot,5\n2,Cold,4\n3,Too big at 12",3\n', [None, "Cold", 'Too big at 12"']),
        ('1,Hot,5\n2,"Cut sho', ["Hot", None]),
        ('1,"Hot" it is not,5\n', ['"Hot" it is not']),
        ('1,"Says \\"hot\\", is not",5\n', ['Says "hot", is not']),
        (
            '1,"Hot, dry, ok\n2 flaws: lid, cord, base",5\n',
            ["Hot, dry, ok\n2 flaws: lid, cord, base"],
        ),
        ("1,Hot, dry,5\n2\n3,Cold,4\n", [None, None, "Cold"]),
    ],
)
def test_a_broken_record_costs_only_itself(texts, body, expected):
    assert texts("id,text,stars\n" + body) == expected


@pytest.mark.parametrize(
    ("header", "record", "review"),
    [
        ("id,date,stars,text", "7,2024-03-04,2,{}", "Dear.\nIt costs 5, or 30,20,17, so I left"),
        ("name,town,stars,text", "Al,Ayr,2,{}", "Dear.\nIt costs 5 or 30,20,17, so I left"),
        (
            "name,text,town",
            "Al,{},Ayr",
            "free parking,good cold breakfast\nthe rooms are small,dark",
        ),
        ("text,id", "{},7", "Soup was bad,\nBread was fine,\nWe left"),
    ],
)
def test_lines_of_a_review_are_not_taken_for_records(texts, header, record, review):
    assert texts(f"{header}\n" + record.format(f'"{review}"')) == [review]


def test_quotes_in_unquoted_tsv_are_characters(texts):
    content = 'sku\ttext\nA\t"Best toy\nB\tFine\nC\tShort at 5"\n'
    assert texts(content, "a.tsv") == ['"Best toy', "Fine", 'Short at 5"']


def test_a_last_review_of_average_is_no_row_of_totals(texts):
    assert texts("review,stars\nHot,5\nAverage,3\n") == ["Hot", "Average"]
    assert texts("id,review,stars\n1,Hot,5\nAverage,,5\n") == ["Hot"]


def test_dotted_dates_do_not_settle_slashed_ones(read):
    with pytest.raises(AspectmillError, match="day or the month"):
        read("text,date\nHot,01.02.2024\nCold,03/04/2024\n")


def test_shifted_fields_are_rejected(texts):
    assert texts("id,sku,text,votes\n1,A,Hot,3\n2,Cold,3\n") == ["Hot", None]


def test_one_column_keeps_its_commas(texts):
    assert texts("review\nHot, dry\nCold, wet\n") == ["Hot, dry", "Cold, wet"]


def test_overlong_review_is_a_reject_and_is_counted(read):
    reject, record = read(f"id,text\n1,{'hot ' * 50_000}\n2,Cold\n")
    assert (reject.record_number, record.record_number) == (1, 2)
    assert "100,000" in reject.reason


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The café’s crème brûlée is “fine” at £5", "cp1252"),
        ("The café’s crème brûlée is “fine” at £5", "utf-8"),
        ("Очень удобная кружка, всем советую купить", "cp1251"),
        ("The café is fine", "utf-16-le"),
    ],
)
def test_encoding_shows_late_in_the_file(texts, text, encoding):
    content = "id;text\n" + f"1;{'Fine. ' * 200}\n" * 100 + f"2;{text}\n"
    assert texts(content.encode(encoding))[-1] == text


def test_a_stray_byte_does_not_garble_the_rest(texts):
    review = "It’s a “très” good café 😍"
    assert texts(f"text\n{review}\n".encode() + b"I\x92m glad\n")[0] == review


def test_named_encoding_wins(texts):
    assert texts("text\nCafé\n".encode("cp850"), encoding="cp850") == ["Café"]


def test_plain_text(texts):
    assert texts('Great review, thanks\n\n"Hot\n', "a.txt") == ["Great review, thanks", '"Hot']
    assert texts("Great content, poor sound\nSlow, cold\n", "a.txt")[1:] == ["Slow, cold"]
    assert texts("id\ttext\n1\tHot\n", "a.txt") == ["Hot"]


@pytest.mark.parametrize("grades", ["543", "ABC"])
def test_two_stray_quotes_do_not_merge_records(texts, grades):
    content = 'name,text,grade,town\nAl,"Hot,{},Ayr\nBo,Cold,{},Ely\nCy,Only 5",{},Rye\n'
    assert texts(content.format(*grades)) == [None, "Cold", 'Only 5"']
