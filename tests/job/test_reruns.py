import random
import shutil
from collections import Counter

import pytest

from beam_pipeline.job import survey

KEYED = "--id-column=id"
DATED = "id,date,review"


def test_running_again_adds_only_a_runs_row(run, sample, out, undisturbed, on_mined, monkeypatch):
    shutil.copytree(undisturbed.folder, out.folder)
    before, mined = out.files(), on_mined()
    monkeypatch.setattr(survey, "examine_file", lambda *_: pytest.fail("it was read again"))
    run(sample, out)
    assert out.counts() == {"added": 0, "replaced": 0, "known": 71, "rejected": 1}
    assert not mined
    after = out.files()
    assert [path.parent.name for path in after.keys() - before.keys()] == ["runs"]
    assert before.items() <= after.items()


def test_a_file_that_has_grown_is_read_again(run, export, out):
    run(export((1, "Good."), name="a.csv"), out)
    run(export((1, "Good."), (2, "Bad."), name="a.csv"), out)
    assert out.counts() == {"added": 1, "replaced": 0, "known": 1, "rejected": 0}


def test_ids_that_are_not_keys_lose_nothing(run, export, out):
    rounded = [("5.70306E+17", "Late again."), ("5.70306E+17", "Lost my bag.")]
    run([export((1, "Good."), *rounded), export((1, "Bad."))], out)
    assert len(set(out.column("reviews", "review_id"))) == 4


def test_ids_are_the_same_in_every_release(run, export, out):
    path = export((7, "A", "2024-01-02", 4, "Good."), header="id,product,date,rating,review")
    run(path, out)
    run(path, out, KEYED, "--source=shop")
    assert out.rows("reviews", "source, review_id") == [
        ("default", "9ce24e895fd9ac4332bbce369d2a47c2"),
        ("shop", "c337d642fa15ac7a533f82eecd5dfd4b"),
    ]


def test_anonymous_twins_are_all_kept_once(run, export, out):
    run(export(*[["Great!"]] * 2, header="review"), out)
    run(export(*[["Great!"]] * 3, header="review"), out)
    assert out.counts() == {"added": 1, "replaced": 0, "known": 2, "rejected": 0}


def test_an_edit_replaces_the_review_in_every_table_for_good(run, export, out):
    first = (1, "The soup was lovely."), (2, "The screen is great.")
    run(export(*first), out, KEYED)
    run(export((1, "The waiter was rude.")), out, KEYED)
    assert out.counts()["replaced"] == 1
    edited = out.content()
    assert out.column("aspect_terms", "term") == ["screen", "waiter"]
    assert not any(b"soup" in data for data in out.files().values())
    for options in ([KEYED], []):
        run(export(*first), out, *options)
        assert out.counts()["known"] == 2
        assert out.content() == edited


def test_a_key_with_two_texts_is_refused(run, export, out):
    message = run(export((1, "Good."), (1, "Bad.")), out, KEYED, status=1).stderr
    assert "id is not a key" in message
    assert not (out.folder / "reviews").exists()


def test_a_key_with_two_products_is_refused(run, export, out):
    path = export((1, "Pot", ""), (1, "Pan", ""), header="id,product,review")
    assert "id is not a key" in run(path, out, KEYED, status=1).stderr


def test_other_options_do_not_store_a_file_twice(run, export, out):
    path = export((1, "202403", 4, "Good.", "Bad."), header="id,date,rating,review,extra")
    run(path, out)
    for options in (["--time-format=%Y%m"], ["--text-column=extra", "--rebuild"]):
        for dry in ([], ["--dry-run"]):
            assert "another --source" in run(path, out, *options, *dry, status=1).stderr
    for options in ([KEYED], ["--rating-scale=10"], ["--keep=extra", "--rebuild"]):
        run(path, out, *options)
    assert len(out.rows("reviews")) == 1
    for option in ("--product=Pot", "--source=shop"):
        run(path, out, option, "--keep=extra")
        assert out.counts()["added"] == 1


@pytest.mark.parametrize("together", [True, False])
def test_files_with_the_same_columns_share_their_scale_and_order(run, export, out, together):
    header = "id,date,rating,review"
    proof = export((1, "1/31/2024", 9, ""), header=header)
    daily = export((2, "2/1/2024", 5, ""), header=header)
    if not together:
        run(proof, out)
    assert "in files with the same columns" in run(daily.parent, out).stderr
    assert out.rows("reviews", "source_id, month(created_at + interval 1 day), stars") == [
        ("1", 2, None),
        ("2", 2, None),
    ]
    other = export((3, "2/1/2024", ""), header=DATED)
    assert "--time-format" in run(other, out, status=1).stderr

    run(export((4, "13/2/2024", 1, ""), header=header), out)
    doubtful = export((5, "3/2/2024", 1, ""), header=header)
    assert "--time-format" in run(doubtful, out, status=1).stderr


def test_later_files_win_in_counting_order(run, export, out):
    export((1, "Ninth."), name="night-9.csv")
    run(export((1, "Tenth."), name="night-10.csv").parent, out, KEYED)
    assert out.column("reviews", "text") == ["Tenth."]
    assert out.counts() == {"added": 1, "replaced": 1, "known": 0, "rejected": 0}


def test_other_settings_need_a_rebuild(run, export, out):
    header = "id,city,rating,review"
    old = export((1, "Leeds", 8, "The soup was lovely."), header=header)
    run([old, export((2, "York", 9, "The waiter was rude."), header=header)], out)
    for option in ("--keep=city", "--categories=food,staff"):
        assert "--rebuild" in run(old, out, option, status=1).stderr
    ids = out.rows("reviews", "review_id, run_id")

    options = "--keep=city", "--categories=food,staff", "--rating-scale=10"
    run(old, out, "--rebuild", *options)
    assert out.counts() == {"added": 0, "replaced": 0, "known": 1, "rejected": 0}
    assert out.rows("reviews", "review_id, run_id") == ids
    assert out.rows("reviews", "source_id, city, stars") == [("1", "Leeds", 4), ("2", None, None)]
    assert out.column("aspect_terms", "term") == ["soup", "waiter"]
    assert set(out.column("aspect_categories", "category")) <= {"food", "staff"}
    run(export((3, "No city here.")), out, *options)
    assert out.counts()["added"] == 1


def test_a_rebuild_loses_nothing_to_a_model_that_fails(run, export, out, break_model):
    run(export((1, "Good."), (2, "Bad.")), out, KEYED)
    break_model("poison")
    run(export((1, "poison"), (2, "Worse.")), out, KEYED, "--rebuild", "--max-rejects=1")
    assert out.column("reviews", "text") == ["Good.", "Worse."]
    assert out.counts() == {"added": 0, "replaced": 1, "known": 0, "rejected": 1}
    break_model("Good")
    assert "would lose them" in run(export(), out, "--rebuild", status=1).stderr
    assert out.column("reviews", "text") == ["Good.", "Worse."]


@pytest.mark.parametrize("seed", range(3))
def test_any_nights_of_exports_agree_with_a_record_by_record_model(cli, run, export, out, seed):
    chance, keyed = random.Random(seed), seed > 0
    stored, seen, latest, forgotten = {}, set(), {}, set()

    def outcome(record):
        key, date, _ = record
        name = key if keyed else record
        if record in seen or name in forgotten or (keyed and date and date < latest.get(key, "")):
            return "known"
        seen.add(record)
        latest[key] = max(date, latest.get(key, ""))
        was_stored, stored[name] = name in stored, record
        return "replaced" if was_stored else "added"

    history = []
    for _ in range(4):
        for _ in range(chance.randint(1, 3)):
            # Text in another script skips the model, which has no say in this.
            records = [
                (key, chance.choice(["", "2024-01-01", "2024-06-01"]), chance.choice(["да", "нет"]))
                for key in chance.sample("abcdef", chance.randint(1, 5))
            ]
            history.append((export(*records, header=DATED), records))
        tonight = [night for night in history[:-1] if chance.random() < 0.7] + history[-1:]
        expected = Counter(outcome(record) for _, records in tonight for record in records)
        run([path for path, _ in tonight], out, *[KEYED] * keyed)
        assert +Counter(out.counts()) == expected

        columns = (
            "source_id, coalesce(strftime(created_at at time zone 'UTC', '%Y-%m-%d'), ''), text"
        )
        rows = out.rows("reviews", f"{columns}, review_id")
        assert [row[:3] for row in rows] == sorted(stored.values())
        if chance.random() < 0.5:
            *record, review_id = chance.choice(rows)
            cli("forget", out, review_id)
            forgotten.add(name := record[0] if keyed else tuple(record))
            del stored[name]
