"""What a run tells its user."""

from beam_pipeline.job.survey import Survey
from beam_pipeline.job.work import sql
from beam_pipeline.store.database import Database
from beam_pipeline.store.tables import COUNTS, TABLES

_LAYOUTS_SHOWN = 10
_STATUS_WORDS = {"no_text": "with no text", "not_english": "not in English"}


def describe_inputs(inputs: Survey) -> str:
    """The columns chosen, once for all the files that share them."""
    alike: dict[str, list[str]] = {}
    for file in inputs.files:
        chosen = (f"{role}: {' + '.join(names)}" for role, names in file.layout.columns.items())
        lines = [", ".join(chosen) or "no columns", *file.layout.notes]
        alike.setdefault("\n  ".join(lines), []).append(file.path)
    described = [
        f"Reading {first}{f' and {len(others):,} more' if others else ''}\n  {layout}"
        for layout, (first, *others) in alike.items()
    ]
    if hidden := described[_LAYOUTS_SHOWN:]:
        described[_LAYOUTS_SHOWN:] = [f"and files with {len(hidden):,} other sets of columns"]
    if unchanged := len(inputs.fingerprints) - len(inputs.files):
        described.append(f"Unchanged since an earlier run: {_counted(unchanged, 'file')}")
    return "\n".join(described)


def describe_statuses(database: Database, view: str) -> str:
    by_status = f"select status, count(*) from {view} where status is not null group by all"
    statuses = dict(database.sql(by_status).fetchall())
    unread = [f"{statuses[s]:,} {words}" for s, words in _STATUS_WORDS.items() if s in statuses]
    return _counted(sum(statuses.values()), "review") + (
        f" ({', '.join(unread)})" if unread else ""
    )


def describe_counts(read: int, added: int, replaced: int, known: int, rejected: int) -> str:
    return (
        f"{_counted(read, 'record')} read: {added:,} added, {replaced:,} replaced, "
        f"{known:,} already known, {rejected:,} rejected."
    )


def summarize(database: Database, run_id: str, output: str) -> str:
    def rows(query: str, *values: str) -> list[tuple]:  # type: ignore[type-arg]
        return database.execute(query, values).fetchall()

    [counts] = rows(f"select {', '.join(COUNTS)} from runs where run_id = ?", run_id)
    [(terms, verdicts)] = rows(
        "select (select count(*) from aspect_terms), (select count(*) from aspect_categories)"
    )
    lines = [
        describe_counts(*counts),
        f"Stored: {describe_statuses(database, 'reviews')}, "
        f"{_counted(terms, 'term')}, {_counted(verdicts, 'category verdict')}.",
    ]
    for heading, polarity in ("Most praised", "positive"), ("Most faulted", "negative"):
        if top := rows(sql("top_categories"), polarity):
            lines.append(f"{heading}: " + ", ".join(f"{name} ({n:,})" for name, n in top))
    lines.append(f"Tables in {output}: {', '.join(TABLES)}")
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
