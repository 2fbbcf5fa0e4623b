"""What a run tells its user."""

from collections.abc import Sequence

from beam_pipeline.job.stage import InputFile
from beam_pipeline.job.work import sql
from beam_pipeline.store.database import Database
from beam_pipeline.store.tables import COUNTS, TABLES

_LAYOUTS_SHOWN = 10
_STATUS_WORDS = {"no_text": "with no text", "not_english": "not in English"}


def describe_inputs(files: Sequence[InputFile]) -> str:
    """The columns chosen, once for all the files that share them."""
    alike: dict[str, list[str]] = {}
    for file in files:
        chosen = (f"{role}: {' + '.join(names)}" for role, names in file.layout.columns.items())
        lines = [", ".join(chosen) or "no columns", *file.layout.notes]
        alike.setdefault("\n  ".join(lines), []).append(file.path)
    described = [
        f"Reading {first}{f' and {len(others):,} more' if others else ''}\n  {layout}"
        for layout, (first, *others) in alike.items()
    ]
    if hidden := described[_LAYOUTS_SHOWN:]:
        described[_LAYOUTS_SHOWN:] = [f"and files with {len(hidden):,} other sets of columns"]
    return "\n".join(described)


def describe_counts(read: int, added: int, replaced: int, known: int, rejected: int) -> str:
    return (
        f"{read:,} record{'' if read == 1 else 's'} read: {added:,} added, {replaced:,} replaced, "
        f"{known:,} already known, {rejected:,} rejected."
    )


def summarize(database: Database, run_id: str, output: str) -> str:
    def rows(query: str, *values: str) -> list[tuple]:  # type: ignore[type-arg]
        return database.execute(query, values).fetchall()

    [counts] = rows(f"select {', '.join(COUNTS)} from runs where run_id = ?", run_id)
    statuses = dict(rows("select status, count(*) from reviews group by all"))
    unread = [f"{statuses[s]:,} {words}" for s, words in _STATUS_WORDS.items() if s in statuses]
    [(terms, verdicts)] = rows(
        "select (select count(*) from aspect_terms), (select count(*) from aspect_categories)"
    )
    lines = [
        describe_counts(*counts),
        f"Stored: {sum(statuses.values()):,} reviews{f' ({_listed(unread)})' if unread else ''}, "
        f"{terms:,} terms, {verdicts:,} category verdicts.",
    ]
    for heading, polarity in ("Most praised", "positive"), ("Most faulted", "negative"):
        if top := rows(sql("top_categories"), polarity):
            lines.append(f"{heading}: {_listed([f'{name} ({n:,})' for name, n in top])}")
    lines.append(f"Tables in {output}: {_listed(list(TABLES))}")
    return "\n".join(lines)


def _listed(parts: list[str]) -> str:
    return ", ".join(parts)
