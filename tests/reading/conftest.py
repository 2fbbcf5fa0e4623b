import pytest

from beam_pipeline.reading.conventions import Proof
from beam_pipeline.reading.reader import examine_file, read_file, settled
from beam_pipeline.reading.records import ReadOptions


@pytest.fixture(scope="module")
def layout_of():
    return lambda path, **options: settled(
        path, examine_file(path, ReadOptions(**options)), Proof()
    )


@pytest.fixture(scope="module")
def inspect(tmp_path_factory, layout_of):
    """Write a file, and return its path and layout."""
    folder = tmp_path_factory.mktemp("exports")

    def inspect(content, name="reviews.csv", **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path), layout_of(str(path), **options)

    return inspect


@pytest.fixture(scope="module")
def read(inspect):
    return lambda *file, **options: list(read_file(*inspect(*file, **options)))


@pytest.fixture(scope="module")
def texts(read):
    """Each record's text, and None for each reject."""
    return lambda *file, **options: [getattr(r, "text", None) for r in read(*file, **options)]
