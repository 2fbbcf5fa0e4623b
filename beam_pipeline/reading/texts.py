"""One review text from a title, a body, pros and cons."""

import re
from typing import Any, NamedTuple

from beam_pipeline.reading.rows import as_text, normalized
from khgcn_models.findings import Span
from khgcn_models.markup import strip_markup

_PLACEHOLDER = re.compile(
    r"""[\[(<]\s*(deleted|removed|empty|blank|redacted|unavailable)(\ by\ \w+)?\s*[\])>]
    |[\[(]?(none|na|n/a|nil|undefined|no\ (review\ )?(text|title|comments?|review|content))[.\])]?
    |(this\ )?(review|comment|post|tweet)\ (has\ been\ |was\ |is\ )?(deleted|removed|unavailable)\.?
    |there\ are\ no\ comments\ available\ for\ this\ review\.?
    |[\s.,_*?\u200b\ufeff-]*""",
    re.IGNORECASE | re.VERBOSE,
)
_PAGE_CHROME = re.compile(r"^(The media could not be loaded\.|\d\.\d out of 5 stars\n)\s*")
_BBCODE = re.compile(
    r"\[/?(?:(h[1-6]|hr|o?list|\*|quote|table|t[rdh])|[biu]|strike|spoiler|noparse|code|url|img)"
    r"(?:=[^\[\]]*)?\]"
)
_STARS = r"(rated )?(one|two|three|four|five|\d([.,]\d)?)( out of 5|/5)?[ -]stars?"
_STOCK_TITLE = re.compile(
    rf"{_STARS}[.!]*|[★☆⭐\ufe0f ]+|.*(?<!\bmy)(?<!\ba)(?<!\bthe) customer review", re.IGNORECASE
)
_NOTHING = re.compile(
    r"""(absolutely\ |honestly,?\ |there\ (is|was)\ )?
    (nothing|none|nil|nada|nope|n/?a|no|not\ (a\ thing|much|really|applicable)
     |no\ (negative|positive|complaint|con|pro|issue|problem|downside|dislike)s?
     |(i\ |we\ )?(can.?t|cannot|couldn.?t)\ (think\ of|find|fault)\ (any(thing)?|it))
    (\ (really|at\ all|much|so\ far|yet|whatsoever|in\ particular|special|major|bad|negative
        |comes\ to\ mind|(that\ )?(i|we)\ (can\ think\ of|did(n.?t|\ not)\ like|disliked)
        |(not\ )?to\ (complain(\ about)?|dislike|like|report|mention|say|add|note|fault)))*
    \W*""",
    re.IGNORECASE | re.VERBOSE,
)
_CONTENT = re.compile(
    r"""((i|we)\ )?((really|honestly)\ )?
    (((have|had)\ no|(don.?t|do\ not|didn.?t)\ have\ any)\ complaints|all\ good
     |(it|all|everything)\ (was|is)\ \w+\ no\ complaints
     |((it|they)\ )?could(n.?t|\ not)\ have\ been\ (happier|better)
     |(liked|loved|enjoyed)\ (everything|it\ all)
     |(everything|all|it)\ (was|is)\ (great|perfect|good|fine|excellent|wonderful|amazing))
    (\ (at\ all|really|so\ far|about\ .*))?\W*""",
    re.IGNORECASE | re.VERBOSE,
)
# "No. of seats" and "No.1" go on past their dot.
_CLAUSE_END = re.compile(r"[,;:!\u2013\u2014\n]|-\s|\.(?! ?(?:of\b|\d))", re.IGNORECASE)
_EXCEPTION = re.compile(
    r"\b(but|except|apart|other than|only|just|although|however|if any|until|now)\b", re.IGNORECASE
)


class ReviewText(NamedTuple):
    text: str
    pros: Span | None
    cons: Span | None


def clean(cell: Any) -> str:
    if not (text := as_text(cell)):
        return ""
    if "[/" in text:  # only a closing tag tells BBCode from "[i] agree"
        text = _BBCODE.sub(lambda tag: "\n" if tag[1] else "", text)
    text = normalized(_PAGE_CHROME.sub("", strip_markup(text)))
    return "" if _PLACEHOLDER.fullmatch(text) else text


def compose(title: str, body: str, pros: str, cons: str) -> ReviewText:
    """Join cleaned parts, a line each."""
    if title and (_STOCK_TITLE.fullmatch(title) or _repeats(title, body or pros)):
        title = ""
    text = "\n".join(filter(None, (title, body)))
    spans: list[Span | None] = []
    for part, is_cons in ((pros, False), (cons, True)):
        clauses = [c.strip() for c in _CLAUSE_END.split(part) if any(map(str.isalnum, c))] or [part]
        if not part or all(map(_NOTHING.fullmatch, clauses)):
            spans.append(None)
            continue
        # "Nothing, the staff were lovely" is praise, whichever column it stands in.
        denies = _NOTHING.fullmatch(clauses[0]) or (is_cons and _CONTENT.fullmatch(clauses[0]))
        disowned = denies and not _EXCEPTION.search(part)
        text = "\n".join(filter(None, (text, part)))
        spans.append(None if disowned else (len(text) - len(part), len(text)))
    return ReviewText(text, *spans)


def _repeats(title: str, body: str) -> bool:
    """Shops make up a missing title from the body's first words, or from a passage of it."""
    excerpt = " ".join(title.casefold().strip(".…!? ").split())
    body = " ".join(body.casefold().split())
    if title.endswith(("...", "…")) or title.startswith(("...", "…")) or excerpt.count(" ") > 2:
        return excerpt in body
    return body.startswith(excerpt) and not body[len(excerpt) : len(excerpt) + 1].isalnum()
