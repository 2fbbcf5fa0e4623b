import json

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner

from beam_pipeline import MineAspects
from khgcn_models.miner import Miner

SOUP = "The soup was lovely."


@pytest.fixture
def mine(tmp_path):
    """Each element with its terms and error, from a pipeline such as a user would write."""

    def as_line(mined):
        terms = mined.analysis and [[t.term, t.polarity] for t in mined.analysis.terms]
        return json.dumps([mined.element, terms, mined.error])

    def mine(elements, **options):
        with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
            lines = pipeline | beam.Create(elements) | MineAspects(**options) | beam.Map(as_line)
            lines | beam.io.WriteToText(str(tmp_path / "mined"), shard_name_template="")
        found = list(map(json.loads, (tmp_path / "mined").read_text().splitlines()))
        return sorted(found, key=lambda row: elements.index(row[0]))

    return mine


def test_each_element_comes_out_with_its_analysis(mine):
    elements = [SOUP, {"id": 1, "text": "The waiter was rude."}, {"text": None}, {"body": SOUP}, 7]
    soup, waiter, empty, *refused = mine(elements)
    assert soup == [SOUP, [["soup", "positive"]], None]
    assert waiter == [elements[1], [["waiter", "negative"]], None]
    assert empty[1:] == [[], None]
    assert ["text=" in error for _, _, error in refused] == [True, True]


def test_the_text_can_lie_anywhere(mine):
    assert mine([[1, SOUP]], text=lambda row: row[1])[0][1] == [["soup", "positive"]]


def test_a_text_that_breaks_the_model_fails_alone(mine, break_model):
    break_model("poison")
    assert [row[1:] for row in mine([SOUP, "poison"])] == [
        [[["soup", "positive"]], None],
        [None, "the model failed on it (RuntimeError)"],
    ]


def test_a_passing_fault_is_not_held_against_a_text(mine, monkeypatch):
    judge, faults = Miner.judge, [RuntimeError("busy")]

    def once(*arguments, **options):
        if faults:
            raise faults.pop()
        return judge(*arguments, **options)

    monkeypatch.setattr(Miner, "judge", once)
    assert mine([SOUP])[0][2] is None
