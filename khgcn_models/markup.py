"""HTML tags and entities in review text."""

import html
import re

_BLOCK_TAGS = "br|p|div|li|ul|ol|h[1-6]|hr|tr|table|blockquote"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|font|img|sup|sub|small|td|th|tbody|code|pre|html|body"
_ATTRIBUTES = r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*"""
# Only known tags with well-formed attributes count, so "<3" and "<a bit small>" stay text.
_TAG = re.compile(rf"</?(?:({_BLOCK_TAGS})|{_INLINE_TAGS}){_ATTRIBUTES}\s*/?>", re.IGNORECASE)
# The semicolon is required: html.unescape alone turns "cut&copy" into "cut©".
_ENTITY = re.compile(r"&(?:amp;)*(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});")
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def strip_markup(text: str) -> str:
    """Return the text as a reader would see it, in a form that UTF-8 can hold."""
    text = _ENTITY.sub(_character, text)
    text = _TAG.sub(lambda tag: "\n" if tag[1] else "", text)
    return _UNSTORABLE.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n").strip()


def blank_markup(text: str) -> str:
    """Hide markup from the parser without moving any other character."""
    text = _ENTITY.sub(lambda entity: _character(entity).ljust(len(entity[0])), text)
    text = _TAG.sub(lambda tag: ("\n" if tag[1] else " ") * len(tag[0]), text)
    return _UNSTORABLE.sub(" ", text)


def storable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _character(entity: re.Match[str]) -> str:
    # Exports often escape twice: "&amp;amp;".
    decoded = html.unescape(re.sub("^&(?:amp;)+(?=.)", "&", entity[0]))
    return decoded if len(decoded) <= 2 else entity[0]
