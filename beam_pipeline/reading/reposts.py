"""Posts, whose own text field is cut short or empty when they are long or repeat another."""

import re

from beam_pipeline.reading.rows import Row, as_text, objects

_RETWEET = re.compile(r"RT @\w+:? ")
_WHOLE_TEXT = ("note_tweet.text", "extended_tweet.full_text")
_ORIGINAL = (
    *(f"retweeted_status.{name}" for name in (*_WHOLE_TEXT, "full_text", "text")),
    "reblog.content",  # Mastodon
)
_FLAGS = ("is_retweet", "isRetweet", "is_repost")


def attach_originals(page: Row) -> None:
    """Version 2 of the API lists the retweeted tweets apart. Nest them, as version 1 does."""
    includes, tweets = page.get("includes"), page.get("data")
    if not isinstance(includes, dict):
        return
    originals = {tweet.get("id"): tweet for tweet in objects(includes.get("tweets"))}
    for tweet in objects(tweets):
        if (link := _retweeted(tweet)) and link.get("id") in originals:
            tweet["retweeted_status"] = originals[link.get("id")]


def resolve_repost(row: Row, text: str) -> tuple[str, bool]:
    """The whole text, and whether it repeats someone else's."""
    marker, link = _RETWEET.match(text), _retweeted(row)
    if original := _first(row, _ORIGINAL) or (link and as_text(link.get("text"))):
        return (marker[0] if marker else "") + original, True
    is_repost = bool(marker or link) or _first(row, _FLAGS).lower() in ("true", "1")
    is_repost |= row.get("reason.$type") == "app.bsky.feed.defs#reasonRepost"
    return _first(row, _WHOLE_TEXT) or text, is_repost


def _retweeted(tweet: Row) -> Row | None:
    links = objects(tweet.get("referenced_tweets"))
    return next((link for link in links if link.get("type") == "retweeted"), None)


def _first(row: Row, names: tuple[str, ...]) -> str:
    return next((text for name in names if name in row and (text := as_text(row[name]))), "")
