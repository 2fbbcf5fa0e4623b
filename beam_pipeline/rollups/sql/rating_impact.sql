-- One row per category: least squares of stars on all complaints at once, with a level of its own
-- for each source and product. Sums run over complaints, never over reviews times categories.
-- Matrices are rows of (i, j, value). Terms are numbered from 1, and 0 stands for the stars.
with recursive items as materialized (
    select source, product, count(*) as n, avg(stars) as level, row_number() over () as item
    from counted_reviews
    where stars is not null
    group by source, product
),

rated as materialized (
    select review_id, row_number() over () as voice, item, stars - level as y
    from counted_reviews as r
    join items on r.source = items.source and r.product is not distinct from items.product
    where stars is not null
),

terms as materialized (
    select category, count(*) as complaints, row_number() over (order by category) as i
    from review_categories
    where complains(polarity) and category <> 'overall' and stars is not null
    group by category
),

x as materialized (
    select voice, item, i, y
    from review_categories join terms using (category) join rated using (review_id)
    where complains(polarity)
),

means as materialized (
    select item, i, n, count(*) / n as mean from x join items using (item) group by item, i, n
),

-- X'X and X'y, with each product's means taken out.
products as materialized (
    select i, j, sum(value) as value
    from (
        select a.i, b.i as j, 1 as value from x as a join x as b using (voice)
        union all
        select a.i, b.i, -a.n * a.mean * b.mean from means as a join means as b using (item)
        union all
        select i, 0, y from x
        union all
        select a.i, b.i, 0 from terms as a, terms as b
    )
    group by all
),

-- Gauss-Jordan in place. A term that earlier ones determine has no pivot, and is passed over.
elimination(step, i, j, value, solved) as (
    select 0::bigint, i, j, value::double, false from products
    union all
    select
        step + 1, i, j,
        case
            when corner < 1e-6 then value
            when i = step + 1 and j = step + 1 then 1 / corner
            when i = step + 1 then value / corner
            when j = step + 1 then -value / corner
            else value - down * across / corner
        end,
        solved or (i = step + 1 and corner >= 1e-6)
    from (
        select
            *,
            max(value) filter (i = step + 1 and j = step + 1) over () as corner,
            max(value) filter (j = step + 1) over (partition by i) as down,
            max(value) filter (i = step + 1) over (partition by j) as across
        from elimination
    )
    where corner is not null
),

solution as materialized (
    select i, j, value, j = 0 or j in (select i from elimination where solved) as known
    from elimination
    where solved and step = (select count(*) from terms)
),

slopes as materialized (select i, value as slope from solution where j = 0),

inverse as materialized (select i, j, value from solution where known and j > 0),

errors as materialized (
    select voice, item, (y - coalesce(own, 0) + coalesce(usual, 0)) ^ 2 as squared
    from rated
    left join (select voice, sum(slope) as own from x join slopes using (i) group by all)
        using (voice)
    left join (select item, sum(slope * mean) as usual from means join slopes using (i) group by all)
        using (item)
),

fit as (
    select
        count(*) as rated_reviews,
        sum(squared) as squared,
        count(*) - (select count(*) from items) - (select count(*) from slopes) as freedom
    from errors
),

-- Unhappy reviews' ratings vary more than happy ones', so errors are weighted as White does.
-- Summed between a row of the inverse and itself, a cross term may stand for its transpose.
spread as materialized (
    select i, j, sum(value) as value
    from (
        select a.i, b.i as j, squared as value
        from x as a join x as b using (voice) join errors using (voice)
        union all
        select a.i, b.i, (total * a.mean - 2 * own) * b.mean
        from means as a
        join (
            select x.item, i, sum(squared) as own from x join errors using (voice) group by all
        ) using (item, i)
        join (select item, sum(squared) as total from errors group by all) using (item)
        join means as b using (item)
    )
    group by all
),

sandwich as (
    select a.i, sum(a.value * spread.value * b.value) as robust
    from inverse as a
    join spread on spread.i = a.j
    join inverse as b on b.i = a.i and b.j = spread.j
    group by all
),

-- `evidence` is about how many complaints can be told apart from their product and from other
-- complaints. White's errors run small where it is little, so the plain ones are their floor.
estimates as (
    select
        i, slope,
        1 / inverse.value as evidence,
        greatest(3, least(evidence, freedom)) as degrees,
        sqrt(greatest(
            squared / freedom / evidence,
            robust * rated_reviews / freedom * evidence / (evidence - 1)
        )) as error
    from slopes join inverse using (i) join sandwich using (i), fit
    where i = j and evidence > 1.999 and freedom >= 3
        and i not in (select i from solution where not known and abs(value) > 1e-6)
)

-- Rounding hides the order in which threads happened to add.
select
    category,
    round(-slope, 6) + 0 as stars_lost,
    round(-slope - t_cutoff(1.96, degrees) * error, 6) + 0 as stars_lost_low,
    round(-slope + t_cutoff(1.96, degrees) * error, 6) + 0 as stars_lost_high,
    round(-slope * complaints / rated_reviews, 6) + 0 as drag,
    coalesce(
        abs(slope) > 1e-6 + t_cutoff(normal_cutoff(0.025 / count(*) over ()), degrees) * error,
        false
    ) as significant,
    complaints,
    rated_reviews
from terms left join estimates using (i), fit
order by stars_lost desc nulls last, category
