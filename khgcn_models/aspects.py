"""The normal form under which terms are counted: "Batteries" and "battery" are one aspect."""

import re
import unicodedata
from functools import lru_cache

from simplemma import lemmatize

_EDGES = re.compile(r"^(?:(?:the|an?|my|our|their|its) )?\W*|(?: ?['’]s)?[^\w+]*$")
# Words common in reviews for which the dictionary gives a verb or a rare spelling.
_LEMMAS = {"lenses": "lens", "shelves": "shelf", "fixes": "fix", "veggies": "veggie"}
_LEMMAS |= {name: name for name in ("us", "united", "aws")}


@lru_cache(maxsize=100_000)
def normalize(term: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", term).lower().split())
    *modifiers, head = (_EDGES.sub("", words) or words).split(" ")
    # Only plurals and "priced" or "fits": "shipping" and "lighting" name aspects of their own.
    if head.endswith(("s", "ed")):
        head = _LEMMAS.get(head) or lemmatize(head, "en").lower()
    return " ".join([*modifiers, head])
