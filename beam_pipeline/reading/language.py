"""Telling text that is clearly not English."""

import re
import unicodedata
from typing import Literal

import pycld2

Status = Literal["analyzed", "no_text", "not_english"]

_NOT_PROSE = re.compile(r"https?://\S+|[@#]\w+")
_WORD = re.compile(r"[^\W\d_]+")
_LATIN = re.compile("[a-z\u00c0-\u024f\u1e00-\u1eff]")
_FEWEST_WORDS = 4
_ENOUGH_WORDS = 8  # for the detector to be seldom wrong


def status_of(text: str, body_start: int) -> Status:
    """Shops fill in titles in the language of the page, so a body speaks for itself."""
    return "no_text" if not text else "not_english" if is_foreign(text[body_start:]) else "analyzed"


def is_foreign(text: str) -> bool:
    words = _WORD.findall(_NOT_PROSE.sub(" ", unicodedata.normalize("NFKC", text[:2000])).lower())
    prose = " ".join(words)
    if not prose.isascii():
        letters = "".join(words)
        latin = len(_LATIN.findall(letters))
        if len(letters) - latin > max(1, 2 * latin):
            return True
    if len(distinct := set(words)) < _FEWEST_WORDS:
        return False
    reliable, _, languages = pycld2.detect(prose, isPlainText=True, bestEffort=True)
    english = sum(share for _, code, share, _ in languages if code in ("en", "sco"))
    if not reliable or languages[0][1] == "un" or english >= 20:
        return False
    # In a short text, the names of dishes, places and products mislead the detector.
    from simplemma import is_known

    telling = [word for word in distinct if len(word) > 2]
    known = [word for word in telling if is_known(word, "en")]
    if len(telling) >= _ENOUGH_WORDS:
        return len(known) < 0.6 * len(telling)
    return len(telling) >= 3 and len(known) * 4 <= len(telling) and all(len(w) < 5 for w in known)
