"""Telling text that is clearly not English."""

import re
import unicodedata

import pycld2

_NOT_PROSE = re.compile(r"https?://\S+|[@#]\w+")
_WORD = re.compile(r"[^\W\d_]+")
_LATIN = re.compile("[a-z\u00c0-\u024f\u1e00-\u1eff]")
_FEWEST_WORDS = 4
# Frequent in English reviews, and not words of other languages. Names of dishes and places
# can outweigh them with the detector.
_ENGLISH = re.compile(
    r"\b(the|and|this|that|with|you|it|very|good|great|nice|love|best|bad|not|but|thanks)\b"
)


def is_foreign(text: str) -> bool:
    words = _WORD.findall(_NOT_PROSE.sub(" ", unicodedata.normalize("NFKC", text[:2000])).lower())
    prose = " ".join(words)
    if len(_ENGLISH.findall(prose)) * 8 > len(words):
        return False
    if not prose.isascii():
        letters = "".join(words)
        latin = len(_LATIN.findall(letters))
        if len(letters) - latin > max(1, 2 * latin):
            return True
    if len(set(words)) < _FEWEST_WORDS:
        return False
    reliable, _, languages = pycld2.detect(prose, isPlainText=True)
    english = sum(share for _, code, share, _ in languages if code in ("en", "sco"))
    return bool(reliable and languages[0][1] != "un" and english < 20)
