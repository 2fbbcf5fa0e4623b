import pytest

from khgcn_models.errors import AspectmillError


def test_roles_are_found_by_name_and_value(inspect):
    header = "id,Review ID,userName,asin,Title,seller_comment,feedback,survey text,Rating (1-10),at"
    _, layout = inspect(f"{header}\n1,R1,Ann,B0,Hot,Sorry,1,It boils,8,2024-03-01\n")
    assert {role: name for role, (name,) in layout.columns.items()} == {
        "title": "Title",
        "text": "survey text",
        "id": "Review ID",
        "author": "userName",
        "product": "asin",
        "time": "at",
        "rating": "Rating (1-10)",
    }


def test_missing_text_column_suggests_the_reviewers_words(read):
    content = "sku,posted,remarks,reply\nA,2024-03-01,It leaks,We are so very sorry\n"
    with pytest.raises(AspectmillError) as error:
        read(content)
    assert str(error.value).endswith(
        "reviews.csv has no column that looks like review text.\nIts columns are: "
        "sku, posted, remarks, reply. Name one, for example: --text-column remarks"
    )
    (record,) = read(content, text_columns=("Remarks",), keep=("SKU", "shop"), product="Pan")
    assert (record.text, record.product) == ("It leaks", "Pan")
    assert record.kept == {"SKU": "A", "shop": None}


def test_named_column_must_exist(read):
    with pytest.raises(AspectmillError, match="no column named key"):
        read("id,text\n1,Hot\n", id_column="key")


def test_named_text_columns_are_all_that_is_read(texts):
    content = "title,q1,q2\nHot,Hot lid,Cold base\n"
    assert texts(content, text_columns=("q2", "q1")) == ["Cold base\nHot lid"]
    assert texts(content, text_columns=("title", "q1")) == ["Hot lid"]


def test_votes_are_not_stars(read):
    assert read("subreddit,body,score\ntea,Hot,3\n")[0].rating is None
