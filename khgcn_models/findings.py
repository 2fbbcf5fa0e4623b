"""What the models say about a text. Offsets count the text's characters."""

from dataclasses import dataclass, field

# In the order of the networks' classes. ETESA has a fourth class, none.
POLARITIES = ("negative", "neutral", "positive")
NONE = len(POLARITIES)

LONGEST_TEXT = 100_000  # characters

Span = tuple[int, int]
Attention = tuple[tuple[str, float], ...]


@dataclass(frozen=True, slots=True)
class Term:
    term: str
    start: int
    end: int
    aspect: str
    category: str | None
    opinion: str | None
    opinion_span: Span | None
    polarity: str
    confidence: float
    sentence: str
    attention: Attention = ()


@dataclass(frozen=True, slots=True)
class Category:
    category: str
    polarity: str
    confidence: float
    sentence: str
    sentence_start: int
    sentence_end: int
    attention: Attention = ()


@dataclass(slots=True)
class Analysis:
    text: str
    terms: list[Term] = field(default_factory=list)
    categories: list[Category] = field(default_factory=list)

    @property
    def sentiment(self) -> str:
        """`mixed` where the text both praises and faults, `neutral` where it does neither."""
        verdicts = {term.polarity for term in self.terms}
        verdicts |= {category.polarity for category in self.categories}
        verdicts.discard("neutral")
        return "mixed" if len(verdicts) > 1 else next(iter(verdicts), "neutral")
