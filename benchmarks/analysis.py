"""Time the roll-ups and the report on a large folder of made-up rows, and record the figures.

    python benchmarks/analysis.py

No model runs. Each step is a process of its own, and its time includes starting Python.
"""

import sys
import tempfile
from pathlib import Path

import click
import duckdb
from measuring import ASPECTMILL, measure, record, results_option

from beam_pipeline.store.change import Change
from beam_pipeline.store.store import Settings, Store
from beam_pipeline.store.tables import TABLES, schema
from khgcn_models.scheme import load_scheme

REFRESH = """
import sys
from beam_pipeline.store.store import Store, refresh_rollups
store = Store(sys.argv[1])
with store.locked(), store.database() as database:
    refresh_rollups(store.root, database)
"""
# A few products, categories and words are common, and most are rare, as in real exports.
ROWS = """
set enable_progress_bar = false;
create macro chance(i, salt) as hash(hash(i), salt) % 1000003 / 1000003;
create macro skewed(i, salt, n) as floor((n + 1) ^ chance(i, salt))::int;

create view made as
select
    i,
    md5(i::text) as review_id,
    'Product ' || skewed(i, 'product', getvariable('products')) as product,
    make_timestamptz(1672531200000000 + (chance(i, 'time') * 1095 * 864e8)::bigint) as created_at
from range(getvariable('reviews')) as numbers(i);

create macro judgement(i, k) as {
    'category': getvariable('categories')[
        skewed(i, 'category' || k, len(getvariable('categories')))
    ],
    'polarity': case  -- the last month is worse, so that there are changes to draw
        when chance(i, 'side' || k) < if(chance(i, 'time') > 0.97, 0.5, 0.33) then 'negative'
        when chance(i, 'side' || k) > 0.95 then 'neutral'
        else 'positive'
    end,
    'term': 'part' || lpad(skewed(i, 'term' || k, 5000)::text, 4, '0'),
    'opinion': 'word' || lpad(skewed(i, 'opinion' || k, 2000)::text, 4, '0')
};
create macro sentence(i, k) as
'The ' || judgement(i, k).term || ' is ' || judgement(i, k).opinion
    || ', as far as I can tell from ' || md5(i || '-' || k) || '.';

create view aspect_categories as
select
    *, unnest(judgement(i, k)), 0.5 + chance(i, 'sure' || k) / 2 as confidence,
    sentence(i, k) as sentence, 86 * k as sentence_start, 86 * k + 85 as sentence_end
from (select *, unnest(range(1 + i % 4)) as k from made);

create view aspect_terms as
select *, term as aspect, sentence_start + 4 as term_start, sentence_start + 12 as term_end
from aspect_categories
where chance(i, 'named' || k) < 0.8;

create view reviews as
select
    *, 'default' as source, i::text as source_id,
    greatest(1, 5 - 2 * (judgement(i, 0).polarity = 'negative')::int - floor(chance(i, 'mood') * 2))
        as rating,
    rating as stars,
    array_to_string([sentence(i, k) for k in range(1 + i % 4)], ' ') as text,
    false as is_repost, 'analyzed' as status, 'mixed' as sentiment,
    'made-up' as source_file, i + 1 as record_number, 'benchmark' as run_id
from made;
"""


def synthesize(folder: str, reviews: int, products: int) -> None:
    store, scheme = Store(folder), dict(load_scheme("general"))
    with store.locked(), duckdb.connect() as database:
        sizes = {"reviews": reviews, "products": products, "categories": list(scheme)}
        for name, value in sizes.items():
            database.execute(f"set variable {name} = ?", [value])
        database.execute(ROWS)
        change = Change(store, Settings(model="none", scheme=scheme, keep=()), "benchmark")
        for table in TABLES:
            if table in ("rejects", "runs"):
                change.add(table, [])
            else:
                columns = ", ".join(schema(table).names)
                change.add_query(table, database, f"select {columns} from {table}")
        change.commit()


@click.command(help=__doc__)
@click.option("--reviews", default=1_000_000, show_default=True)
@click.option("--products", default=5000, show_default=True)
@click.option("--folder", help="Keep the rows here, and reuse them next time.")
@results_option("analysis")
def main(reviews: int, products: int, folder: str | None, results: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        store = Store(folder := folder or scratch)
        if not store.settings():
            synthesize(folder, reviews, products)
        figures = {
            "rollups": measure(sys.executable, "-c", REFRESH, folder)._asdict(),
            "report": measure(*ASPECTMILL, "report", folder)._asdict(),
            "page_mb": round(len(store.root.read("report.html")) / 1e6, 2),
        }
        with store.locked(), store.database() as database:
            figures["rows"] = {table: len(database.view(table)) for table in list(TABLES)[:3]}
    record(results, figures)


if __name__ == "__main__":
    main()
