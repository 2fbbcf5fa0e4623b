import fsspec
import pytest

from beam_pipeline.reading.inputs import find_inputs
from beam_pipeline.reading.reader import read_file
from khgcn_models.errors import AspectmillError

DATA = ["a.csv", "b [1]*.csv", "may/c.jsonl.gz", "may/part-0000"]
OTHER = [".git/x.csv", "~$a.xlsx", "README.md", "logo.PNG", "may/_SUCCESS", "out/runs/r.parquet"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / ".cache"
    for name in DATA + OTHER:
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text("text\nFine\n")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize("patterns", [["."], ["*"], ["may/../a.csv", "b [1]*.csv", "may", "a.*"]])
def test_finds_each_data_file_once(folder, patterns):
    assert find_inputs(patterns, exclude="out") == [str(folder / name) for name in DATA]


def test_a_named_file_is_read_whatever_its_name(layout_of, folder):
    for path in find_inputs(["README.md", "b [1]*.csv"]):
        assert [r.text for r in read_file(path, layout_of(path))] == ["Fine"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("x.csv", "does not exist"), ("*.tsv", "matches no"), ("out", "output folder")],
)
def test_nothing_to_read_is_an_error(folder, pattern, cause):
    with pytest.raises(AspectmillError, match=cause):
        find_inputs([pattern], exclude="out")


def test_urls(
    layout_of,
):
    fsspec.filesystem("memory").pipe({"/shop/a.csv": b"text\nFine", "/shop/out/b.csv": b"text"})
    (url,) = find_inputs(["memory://shop"], exclude="memory://shop/out")
    assert [r.text for r in read_file(url, layout_of(url))] == ["Fine"]
