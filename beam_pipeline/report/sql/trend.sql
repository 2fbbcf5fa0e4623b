-- Complaints per period, zeros included.
with totals as (
    select date_trunc($grain, make_timestamp(epoch_us(created_at))) as period, count(*) as total
    from counted_reviews
    where created_at between $first and $last
    group by all
),

faults as (
    select
        date_trunc($grain, make_timestamp(epoch_us(created_at))) as period,
        category,
        count(*) as count
    from review_categories
    where created_at between $first and $last and complains(polarity)
    group by all
)

select
    category, period::timestamptz as period, (period + ('1 ' || $grain)::interval)::timestamptz as until,
    total, coalesce(count, 0) as count, direction
from totals
cross join (select unnest($categories::text[]) as category)
left join faults using (period, category)
left join (
    select month::timestamp as period, category, direction from pooled_changes where $grain = 'month'
) using (period, category)
order by period
