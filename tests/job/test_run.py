import gzip
import json
import shutil
import socket
from datetime import UTC, datetime

import pandas as pd
import pyarrow.parquet as pq
import pytest

from beam_pipeline.store.tables import TABLES, schema
from khgcn_models.bundle import SHIPPED


def test_reviews_become_findings(undisturbed):
    assert undisturbed.counts() == {"added": 71, "replaced": 0, "known": 0, "rejected": 1}
    columns = "review_id, source, product, created_at, rating, stars, status, record_number"
    [(review_id, *review)] = undisturbed.rows("reviews", columns, "source_id = '0'")
    assert review == ["default", "P0", datetime(2024, 1, 15, tzinfo=UTC), 1, 1, "analyzed", 1]
    terms = undisturbed.rows("aspect_terms", "term, polarity", f"review_id = '{review_id}'")
    assert ("soup", "positive") in terms
    assert undisturbed.rows("reviews", "status, sentiment", "source_id = '70'") == [
        ("no_text", None)
    ]
    assert undisturbed.rows("rejects", "record_number, reason") == [
        (72, "has more fields than the header: 6 for 5")
    ]


def test_offsets_count_characters_of_the_text(undisturbed):
    texts = dict(undisturbed.rows("reviews", "review_id, text"))
    for table, span in ("aspect_terms", "term"), ("aspect_categories", "sentence"):
        rows = undisturbed.rows(table, f"review_id, {span}_start, {span}_end, {span}")
        assert len(rows) > 50
        assert all(texts[review][start:end] == words for review, start, end, words in rows)


def test_progress_is_plain_lines_and_the_summary_is_on_stdout(undisturbed):
    result = undisturbed.result
    assert "text: review, id: id, product: product" in result.stderr
    assert "Mined 71/71 reviews" in result.stderr
    assert not {"\r", "\x1b"} & set(result.stderr)
    assert result.stdout.startswith("72 records read: 71 added, 0 replaced, 0 already known, 1 rej")
    for part in ("Most praised: ", "Most faulted: ", f"Tables in {undisturbed}"):
        assert part in result.stdout


def test_every_reader_finds_the_columns_even_with_no_rows(run, export, out, undisturbed):
    run(export(), out)
    assert sum(out.counts().values()) == 0
    for folder in (out, undisturbed):
        for table in TABLES:
            path, count = folder.folder / table, len(folder.rows(table))
            assert pq.read_table(path).schema.remove_metadata() == schema(table)
            assert pd.read_parquet(path).shape == (count, len(TABLES[table]))
            assert "fastparquet" in pq.read_metadata(next(path.iterdir())).created_by


def test_a_file_of_nulls_does_not_spoil_the_types_of_later_files(run, export, out, sample):
    run(export((1, "")), out)
    run(sample, out)
    assert set(out.rows("reviews", "typeof(product), typeof(stars)")) == {("VARCHAR", "DOUBLE")}
    assert pq.read_table(out.folder / "reviews").num_rows == 72


def test_every_format_gives_the_same_reviews(run, out, tmp_path):
    frame = pd.DataFrame({"id": ["a", "b"], "review": ["The soup was lovely.", "Rude staff."]})
    (folder := tmp_path / "in [1]").mkdir()
    frame.to_csv(folder / "a.csv.bz2", index=False)
    frame.to_csv(folder / "b.tsv", index=False, sep="\t")
    frame.to_json(folder / "c.jsonl.gz", orient="records", lines=True)
    frame.to_parquet(folder / "d.parquet")
    run(folder, out)
    assert out.counts() == {"added": 2, "replaced": 0, "known": 6, "rejected": 0}


def test_other_columns_are_copied_only_when_kept(run, export, out):
    row = ("Ann Quill", "ann@example.org", "Leeds", "gold", "Lovely soup.")
    run(export(row, header="author,email,city,status,review"), out, "--keep=city", "--keep=status")
    assert out.rows("reviews", "city, input_status, status") == [("Leeds", "gold", "analyzed")]
    assert not any(b"Quill" in data or b"example.org" in data for data in out.files().values())


def test_pros_and_cons_set_the_polarity_through_a_rebuild(run, export, out):
    path = export(("Nothing", "The soup was lovely."), header="pros,cons")
    for options in ((), ("--rebuild",)):
        run(path, out, *options)
        assert out.rows("aspect_terms", "term, polarity") == [("soup", "negative")]


def test_nothing_as_the_only_cons_is_no_finding(run, export, out):
    run(export((1, "", "Nothing"), (2, "", "N/A"), header="id,pros,cons"), out)
    assert out.column("reviews", "status") == ["no_text"] * 2
    assert out.rows("aspect_terms") == out.rows("aspect_categories") == []


def test_options_that_cannot_work_are_refused(run, export, out):
    path = export(("Fine.", "a", "b"), header="review,status,input_status")
    for time_format in ("%d/%d/%Y", "%Q"):
        assert "%d/%m/%Y" in run(path, out, f"--time-format={time_format}", status=2).stderr
    kept = "--keep=status", "--keep=input_status"
    assert "Leave out one" in run(path, out, *kept, status=1).stderr


def test_no_text_is_dropped(run, export, out):
    endless = "and then we went on " * 150 + "but the waiter was rude"
    rows = (1, endless), (2, "word " * 20_001), (3, "Еда была очень вкусной, спасибо")
    run(export(*rows), out, "--max-rejects=0.5")
    assert "waiter" in out.column("aspect_terms", "term")
    assert out.rows("rejects", "record_number, reason") == [
        (2, "has over 100,000 characters of text")
    ]
    assert out.rows("reviews", "status, sentiment", "source_id = '3'") == [("not_english", None)]


def test_a_result_does_not_depend_on_its_batch(run, sample, out, undisturbed, small_units):
    run(sample, out)
    assert out.content() == undisturbed.content()


def test_a_local_run_uses_no_network(run, sample, out, monkeypatch):
    for call in ("connect", "bind"):
        monkeypatch.setattr(socket.socket, call, lambda *_: pytest.fail("a socket was used"))
    run(sample, out, "--", "--runner=DirectRunner")
    assert out.counts()["added"] == 71


def test_past_the_limit_of_rejects_nothing_is_committed(run, export, out):
    run(export((0, "Fine.")), out)
    before = out.content()
    path = export(*((n, "Fine.") for n in range(1, 10)), (10, "a", "b"))
    message = run(path, out, status=1).stderr
    assert "1 of 10 records were rejected" in message
    assert "--max-rejects" in message
    assert (out.content(), len(out.rows("runs"))) == (before, 1)
    run(path, out, "--max-rejects=0.1")
    assert out.counts() == {"added": 9, "replaced": 0, "known": 0, "rejected": 1}
    assert "The first is record 10" in run(path, out, status=1).stderr


def test_an_unclosed_quote_costs_one_record(run, out, tmp_path):
    (path := tmp_path / "a.csv").write_text('id,review\n1,Good.\n2,"Never ends\n3,Bad.\n4,Fine.\n')
    run(path, out, "--max-rejects=0.3")
    assert out.column("reviews", "source_id") == ["1", "3", "4"]
    assert out.column("rejects", "record_number") == [2]


def test_a_cut_gzip_file_adds_nothing_until_it_is_whole(run, export, out, sample, tmp_path):
    run(export((1, "Fine.")), out)
    before, packed = out.content(), gzip.compress(sample.read_bytes())
    (path := tmp_path / "cut.csv.gz").write_bytes(packed[:-40])
    assert f"{path} cannot be read" in run(path, out, status=1).stderr
    assert out.content() == before
    path.write_bytes(packed)
    run(path, out)
    assert out.counts()["added"] == 71


def test_bad_calls_get_one_message_and_leave_no_folder(run, export, out, tmp_path, free_port):
    good = export((1, "Fine."))
    (damaged := tmp_path / "bundle").mkdir()
    shutil.copy(SHIPPED / "manifest.json", damaged)
    for path, options, message in (
        (tmp_path / "absent.csv", [], "does not exist"),
        (export((1, "so so"), header="sku,zzz"), [], "--text-column zzz"),
        (good, ["--keep=colour"], "No input has a column named colour"),
        (good, ["--model", damaged], "is damaged"),
        (good, [f"--triton=127.0.0.1:{free_port()}"], "No Triton server answers"),
        ("nowhere://bucket/a.csv", [], "cannot be reached"),
    ):
        assert message in run(path, out, *options, status=1).stderr
        assert not out.folder.exists()
    assert "needs a scheduler" in run(good, out, "--", "--runner=DaskRunner", status=1).stderr
    assert "is a file" in run(export(), good, status=1).stderr
    assert "Unexpected pipeline runner" in run(good, out, "--", "--runner=Nope", status=1).stderr


def test_folders_that_are_not_whole_are_refused(run, sample, out, undisturbed):
    def spoiled(spoil, *options):
        shutil.rmtree(out.folder, ignore_errors=True)
        shutil.copytree(undisturbed.folder, out.folder)
        spoil()
        return run(sample, out, *options, status=1).stderr

    settings = out.folder / "_state/settings.json"
    newer = json.dumps({"format": 99})
    assert "Upgrade aspectmill" in spoiled(lambda: settings.write_text(newer), "--rebuild")
    assert "is damaged" in spoiled(lambda: settings.write_text("{"))
    assert "not a whole aspectmill folder" in spoiled(settings.unlink)
    assert "lost its table reviews" in spoiled(lambda: shutil.rmtree(out.folder / "reviews"))
    assert "from a backup" in spoiled(lambda: next(out.folder.glob("reviews/*")).write_text("x"))


def test_a_dry_run_shows_what_would_happen_and_writes_nothing(cli, run, sample, out, undisturbed):
    shown = run(sample, out, "--dry-run").stdout
    for part in ("text: review", "The soup was lovely.", "has more fields", "1 with no text"):
        assert part in shown
    assert "72 records read: 71 added, 0 replaced, 0 already known, 1 rejected" in shown
    assert not out.folder.exists()

    before = undisturbed.files()
    assert "71 already known" in run(sample, undisturbed, "--dry-run").stdout
    assert undisturbed.files() == before
    refused = cli("run", sample, "--dry-run", "--max-rejects=0", status=1)
    assert "The soup was lovely." in refused.stdout
    assert "over the limit" in refused.stderr
    cli("run", sample, status=2)
