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


@pytest.mark.parametrize(
    "content",
    [
        "full_text,text\n,Hot\n",
        "description,review_text_body\nA fine pot,Hot\n",
        "Description,Satisfaction Comment\nHelp me,Hot\n",
        "comment,reviewer_comment\nWe are sorry,Hot\n",
        "description,error_text\nHot,\n",
        "text,likes\nHot,ann and bob\n",
    ],
)
def test_the_reviewers_filled_column_wins(texts, content):
    assert texts(content) == ["Hot"]


def test_a_column_is_not_passed_over_for_filling_late(texts):
    assert texts("review,comment\n" + ",Thanks\n" * 600 + "Hot,Sorry\n")[-2:] == ["", "Hot"]
    assert texts("review_text,description\n,A fine pot\n") == [""]


def test_a_maps_title_is_the_place(read):
    records = read("title,stars,name,reviewUrl,text\nGood Eats,1,Ann,u,Cold\nGood Eats,5,Bo,v,\n")
    assert [(r.product, r.text) for r in records] == [("Good Eats", "Cold"), ("Good Eats", "")]


@pytest.mark.parametrize(
    "header", ["Likes,Dislikes", "What do you like best about Pot?,What do you dislike about Pot?"]
)
def test_other_names_for_pros_and_cons(read, header):
    (record,) = read(f"{header}\nLid,Cord\n")
    assert (record.text, record.pros, record.cons) == ("Lid\nCord", (0, 3), (4, 8))


@pytest.mark.parametrize(
    "content", ["text,review_score\nHot,1\nCold,-1\n", "text,review_score,review_votes\nHot,1,0\n"]
)
def test_thumbs_are_not_stars(read, content):
    assert read(content)[0].rating is None


@pytest.mark.parametrize("name", ["publishTime", "date.$date", "RecordedDate", "Start Date"])
def test_other_names_for_the_time(read, name):
    assert read(f"text,{name}\nHot,2024-03-01\n")[0].created_at.month == 3


def test_time_format_helps_to_find_the_time_column(read):
    assert read("text,date\nHot,202403\n", time_format="%Y%m")[0].created_at.month == 3
