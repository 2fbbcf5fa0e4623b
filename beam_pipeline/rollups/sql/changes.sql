-- One row per product, month and category whose share of complaints moved against the six months
-- before. Each source is tested by itself, so that adding a harsher one is not taken for a change.
with totals as materialized (
    select
        source, product, month,
        dense_rank() over (order by source, product) as item,
        year(month) * 12 + month(month) as serial,
        count(*) as analyzed_reviews,
        (sum(count(*)) over six_before)::bigint as baseline_reviews,
        lag(serial) over (partition by source, product order by month) as last_serial,
        lag(count(*)) over (partition by source, product order by month) as last_reviews
    from counted_reviews
    where month is not null
    group by source, product, month
    window six_before as (
        partition by source, product order by serial range between 6 preceding and 1 preceding
    )
),

faults as materialized (
    select item, category, serial, count(*) as complaints
    from review_categories as r
    join totals on r.source = totals.source and r.month = totals.month
        and r.product is not distinct from totals.product
    where complains(polarity)
    group by item, category, serial
    qualify sum(count(*)) over (partition by item, category) >= 5
),

-- A month's complaints count for itself and in the next six months' baselines, so a fall to none
-- is tested too. What is tested depends on totals alone, never on how they split.
tests as (
    select
        item, category, totals.serial, analyzed_reviews, baseline_reviews,
        sum(if(ahead = 0, faults.complaints, 0))::bigint as complaints,
        sum(if(ahead > 0, faults.complaints, 0))::bigint as baseline_complaints
    from (select *, serial + ahead as target from faults, range(7) as months(ahead)) as faults
    join (from totals where analyzed_reviews >= 5 and baseline_reviews >= 10) as totals
        using (item)
    where totals.serial = target
    group by all
    having sum(faults.complaints) >= 5
),

scored as materialized (
    select *, fisher_p(complaints, analyzed_reviews, baseline_complaints, baseline_reviews) as p_value
    from tests
),

-- Benjamini and Hochberg, at a false discovery rate of 1%.
passed as (
    select
        *,
        min(scaled) over (order by p_value desc) as q_value
    from (
        select *, p_value * (select count(*) from scored) / count(*) over (order by p_value) as scaled
        from scored
        where p_value <= 0.01
    )
    qualify q_value <= 0.01
),

moves as (
    select
        passed.*, source, product, month, last_reviews,
        coalesce(last.complaints, 0) as last_complaints,
        passed.complaints / passed.analyzed_reviews as share,
        baseline_complaints / passed.baseline_reviews as baseline_share,
        passed.serial - lag(passed.serial) over (
            partition by passed.item, passed.category order by passed.serial
        ) as since_move
    from passed
    join totals using (item, serial)
    left join faults as last
        on (last.item, last.category, last.serial) = (passed.item, passed.category, last_serial)
)

select
    source, product, month, category,
    if(share > baseline_share, 'up', 'down') as direction,
    share, baseline_share,
    complaints, analyzed_reviews, baseline_complaints, baseline_reviews,
    p_value, q_value
from moves
-- A move stays in the baseline for six months. To be news, and not its echo, a month in that time
-- must also differ from the one just before it.
where coalesce(since_move, 7) > 6 or (
    (share > baseline_share) = (share > last_complaints / last_reviews)
    and fisher_p(complaints, analyzed_reviews, last_complaints, last_reviews) <= 0.01
)
qualify row_number() over (partition by product, month, category order by p_value, source) = 1
order by month desc, p_value, product, category
