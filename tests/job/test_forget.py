from pathlib import Path

import pyarrow.parquet as pq
import pytest

from beam_pipeline.report.page import write_report
from beam_pipeline.report.scope import Scope
from beam_pipeline.store import forgetting

ROWS = (1, "Zanzibar", "The soup was lovely."), (2, "Other", "The waiter was rude.")
HEADER = "id,product,review"


def traces(out, words):
    """The files that hold any of the words, compressed or not."""
    found = []
    for path, data in out.files().items():
        text = str(pq.read_table(path).to_pylist() if data.startswith(b"PAR1") else data)
        found += [path.name] * any(word in text for word in words)
    return found


@pytest.mark.parametrize("options", [[], ["--id-column=id"]])
def test_a_forgotten_review_leaves_no_trace_and_stays_away(cli, run, export, out, options):
    run(export(*ROWS, header=HEADER), out, *options)
    [review_id] = out.column("reviews", "review_id", "source_id = '1'")
    run(export(*ROWS, (3, "too", "many", "fields"), header=HEADER), out, *options, status=1)
    (out.folder / "old").mkdir()
    (out.folder / "old/may.html").write_text('<meta name="generator" content="aspectmill">soup')
    (out.folder / ".killed.partial").write_text("soup")
    (mine := out.folder / "notes.html").write_text("<p>My own page</p>")
    assert any(name.endswith(".rows") for name in traces(out, ["soup"]))

    assert "Erased 1 review.\nDeleted old/may.html." in cli("forget", out, review_id).stdout
    assert not traces(out, ["soup", "Zanzibar"])
    assert mine.exists()
    assert out.column("aspect_terms", "term") == ["waiter"]

    for later in ([], ["--id-column=id"], ["--rebuild"]):
        run(export(*ROWS, header=HEADER), out, *later)
        assert out.counts()["known"] == 2
    assert not traces(out, ["soup", "Zanzibar"])
    assert "1 had been forgotten before" in cli("forget", out, review_id).stdout


def test_a_report_goes_too_even_if_written_meanwhile(cli, run, export, out, monkeypatch):
    run(export(*ROWS, header=HEADER), out)
    select = forgetting._select

    def with_a_report(*arguments):
        assert Path(write_report(str(out), None, Scope(None, None, None))).exists()
        return select(*arguments)

    monkeypatch.setattr(forgetting, "_select", with_a_report)
    cli("forget", out, *out.column("reviews", "review_id"))
    assert not (out.folder / "report.html").exists()
    assert out.rows("reviews") == out.rows("aspect_terms") == []


def test_an_unknown_id_erases_nothing(cli, run, export, out):
    assert "not an aspectmill folder" in cli("forget", out, "x", status=1).stderr
    assert not out.folder.exists()
    run(export(*ROWS, header=HEADER), out)
    ids = out.column("reviews", "review_id")
    assert "No review has the id 2" in cli("forget", out, ids[0], "2", status=1).stderr
    assert out.column("reviews", "review_id") == ids


def test_versions_that_were_skipped_stay_away_too(cli, run, export, out):
    old, stored, later = (
        export((1, f"2024-0{n}-15", f"Take {n}."), header="id,date,review") for n in (1, 2, 3)
    )
    run([stored], out, "--id-column=id")
    run([old], out, "--id-column=id")
    cli("forget", out, *out.column("reviews", "review_id"))
    run([later], out, "--id-column=id")
    run([old, stored, later], out)
    assert out.rows("reviews") == []
