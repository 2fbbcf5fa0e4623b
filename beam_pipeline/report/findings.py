"""Everything that the page shows, as plain data."""

from datetime import timedelta

from beam_pipeline.report.quotes import Figures
from beam_pipeline.report.rows import Row, rows
from beam_pipeline.report.scope import Scope, narrow
from beam_pipeline.report.shares import THIN
from beam_pipeline.rollups.definitions import rollup_sql
from beam_pipeline.store.database import Database

# Caps keep the page readable and small, whatever the folder holds.
_CATEGORIES, _GROUPS, _TRENDS, _COMPARED = 30, 12, 6, 5
_GRAIN_DAYS = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.3}
_MOST_PERIODS = {"day": 31, "week": 17, "month": 48, "quarter": 40, "year": 200}
_REVIEWS_PER_PERIOD = 8
_SIDES = ("negative", "positive")


def gather(scope: Scope, database: Database) -> Row:
    by, figures = narrow(database, scope), Figures()
    [basis] = rows(database, "basis")
    every = rows(database, "categories")
    for row in every:
        _add_sides(row, figures, basis["total"], category=row["category"])
    specific = [row for row in every if row["category"] != "overall"]
    faulted, praised = (
        sorted((row for row in specific if row[side].count), key=lambda row: -row[side].count)
        for side in _SIDES
    )
    shown = specific[:_CATEGORIES] + [row for row in every if row["category"] == "overall"]
    _add_terms(database, shown, figures, basis["total"])
    names = [row["category"] for row in faulted]
    impacts = database.sql(rollup_sql("rating_impact")).to_arrow_table().to_pylist()
    complaints = {row["category"]: row["negative"] for row in every}
    page = {
        "scope": scope,
        "basis": basis,
        "categories": shown,
        "unshown": len(every) - len(shown),
        "faulted": faulted,
        "praised": praised,
        "impacts": [row | {"figure": complaints[row["category"]]} for row in impacts],
        "moves": _moves(database, figures),
        "by": by,
        "groups": _groups(database, figures, names[:_COMPARED]),
        "figures": figures,
    }
    common = [name for name in names[:_TRENDS] if complaints[name].count >= THIN]
    page |= _trends(database, figures, basis, common)
    figures.find_quotes(database)
    return page


def _add_sides(row: Row, figures: Figures, total: int, **about: str) -> None:
    row |= {side: figures.add(row[side], total, side, **about) for side in _SIDES}


def _add_terms(database: Database, categories: list[Row], figures: Figures, total: int) -> None:
    terms = rows(database, "terms", categories=[row["category"] for row in categories])
    for row in categories:
        own = [figures.add(total=total, **t) for t in terms if t["category"] == row["category"]]
        row["terms"] = {side: [f for f in own if f.about["polarity"] == side] for side in _SIDES}


def _moves(database: Database, figures: Figures) -> list[Row]:
    moves = rows(database, "moves")
    for move in moves:
        about, month = {key: move[key] for key in ("category", "source", "product")}, move["month"]
        now = {"start": month, "until": move["until"]}
        before = {"start": move["baseline_start"], "until": month}
        move["now"] = figures.add(move["complaints"], move["analyzed_reviews"], **about, **now)
        move["before"] = figures.add(
            move["baseline_complaints"], move["baseline_reviews"], **about, **before
        )
        for point in move["points"]:
            point["direction"] = move["direction"] if point["period"] == month else None
    return moves


def _groups(database: Database, figures: Figures, categories: list[str]) -> list[Row]:
    groups = rows(database, "groups", most=_GROUPS, categories=categories)
    if len(groups) < 2:
        return []
    for group in groups:
        _add_sides(group, figures, group["total"], label=group["label"])
        for cell in group["cells"]:
            about = {key: cell[key] for key in ("count", "total", "category", "label")}
            cell["figure"] = figures.add(**about)
    return groups


def _trends(database: Database, figures: Figures, basis: Row, categories: list[str]) -> Row:
    """In the shortest periods that hold enough reviews. Changes are monthly, so they set months."""
    if not basis["dated"]:
        return {"trends": []}
    # A few stray dates must not squeeze the rest into a corner.
    early, late = basis["middle"]
    reach = late - early + timedelta(days=1)
    first, last = (
        early - min(reach, early - basis["first"]),
        late + min(reach, basis["last"] - late),
    )
    periods = {grain: (last - first).days / days + 1 for grain, days in _GRAIN_DAYS.items()}
    most = basis["dated"] / _REVIEWS_PER_PERIOD
    fitting = (grain for grain, n in periods.items() if n <= min(most, _MOST_PERIODS[grain]))
    grain = "month" if basis["moves"] else next(fitting, None)
    points = rows(database, "trend", grain=grain, first=first, last=last, categories=categories)
    trends = []
    for category in categories if grain else ():
        own = [point for point in points if point["category"] == category]
        if len(own) >= 3:
            peak = max(own, key=lambda point: (point["count"] / point["total"], point["total"]))
            when = {"start": peak["period"], "until": peak["until"]}
            figure = figures.add(peak["count"], peak["total"], category=category, **when)
            trends.append({"category": category, "points": own, "peak": figure})
    return {"trends": trends, "grain": grain}
