import json
import shutil

import pytest

from khgcn_models.bundle import SHIPPED
from khgcn_models.errors import AspectmillError
from khgcn_models.scheme import load_scheme


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: flip_a_byte(f / "weights.bin"), "weights.bin does not match its checksum"),
        (lambda f: (f / "parser/tagger/model").unlink(), "is damaged"),
        (lambda f: (f / "manifest.json").write_text("[1"), "is damaged"),
        (lambda f: (f / "manifest.json").unlink(), "is not a bundle"),
        (lambda f: edit_manifest(f, lambda m: m["settings"].update(max_pieces=50)), "fingerprint"),
        (lambda f: edit_manifest(f, lambda m: m.update(format=2)), "Upgrade aspectmill"),
    ],
)
def test_a_damaged_bundle_gets_one_message(cli, tmp_path, damage, message):
    damage(shutil.copytree(SHIPPED, tmp_path / "copy"))
    error = cli("analyze", "Fine.", "--model", tmp_path / "copy", status=1).stderr
    assert message in error
    assert error.count("\n") == 1


def test_the_shipped_bundle_is_small_and_has_a_card():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) <= 45e6
    fingerprint = json.loads((SHIPPED / "manifest.json").read_text())["fingerprint"]
    assert fingerprint[:12] in (SHIPPED / "MODEL_CARD.md").read_text()


def test_a_scheme_joins_built_in_names_new_names_and_files(tmp_path):
    (tmp_path / "seats.toml").write_text('legroom = "space for the knees"\nPrice = "the fare"')
    scheme = load_scheme(f"general, ads,ADS,{tmp_path / 'seats.toml'},")
    assert list(scheme)[20:] == ["ads", "legroom"]
    assert (scheme["price"], scheme["legroom"]) == ("the fare", "space for the knees")


@pytest.mark.parametrize(
    ("spec", "message"),
    [(" , ", "0 categories"), (",".join(map(str, range(501))), "501"), ("no.toml", "no.toml")],
)
def test_a_wrong_scheme_is_explained(spec, message):
    with pytest.raises(AspectmillError, match=message):
        load_scheme(spec)
