-- The largest groups side by side. A cell stands out if it differs from all other reviews by more
-- than chance would give in a table of this size (Bonferroni, at 5%).
with sizes as materialized (
    select label, count(*) as total, avg(stars) as stars, count(*) over () as groups
    from counted_reviews join labels using (review_id)
    group by label
    order by total desc, label
    limit $most
),

said as materialized (
    select label, review_id, category, polarity
    from review_categories join labels using (review_id) semi join sizes using (label)
),

sides as (
    select
        label,
        count(distinct review_id) filter (complains(polarity)) as negative,
        count(distinct review_id) filter (praises(polarity)) as positive
    from said
    group by label
),

cells as (
    select
        label, category, place, total,
        coalesce(count, 0) as count,
        everywhere - coalesce(count, 0) as others_count,
        (select count(*) from counted_reviews) - total as others_total,
        count(*) over () as tried
    from sizes
    cross join (
        select category, list_position($categories::text[], category) as place, count(*) as everywhere
        from review_categories
        where complains(polarity) and place is not null
        group by all
    )
    left join (
        select label, category, count(*) as count from said where complains(polarity) group by all
    ) using (label, category)
),

tested as (
    select *, fisher_p(count, total, others_count, others_total) as p_value
    from cells
    where others_total > 0
)

select
    label, total, stars, groups,
    coalesce(negative, 0) as negative,
    coalesce(positive, 0) as positive,
    coalesce(cells, []) as cells
from sizes
left join sides using (label)
left join (
    select label, list({
        'label': label, 'category': category, 'count': count, 'total': total, 'p_value': p_value,
        'others': others_count / others_total,
        'direction': case when p_value * tried <= 0.05 then
            if(count / total > others_count / others_total, 'up', 'down') end
    } order by place) as cells
    from tested
    group by label
) using (label)
order by total desc, label
