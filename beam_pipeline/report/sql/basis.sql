-- How much of the input the report rests on.
from (
    select
        count(*) as stored,
        count(*) filter (is_repost) as reposts,
        count(*) filter (is_repost is not true and status = 'no_text') as no_text,
        count(*) filter (is_repost is not true and status = 'not_english') as not_english
    from scoped_reviews
), (
    select
        count(*) as total,
        count(stars) as rated,
        avg(stars) as stars,
        count(created_at) as dated,
        min(created_at) as first,
        max(created_at) as last,
        quantile_disc(created_at, [0.02, 0.98]) as middle,
        count(distinct coalesce(product, '')) > 1 as several,
        count(distinct product) as products,
        min(product) as product,
        count(distinct source) as sources
    from counted_reviews
), (
    select count(distinct review_id) as judging from review_categories
), (
    select count(*) as rejected from rejects
), (
    select count(*) as moves from moves
), (
    select arg_max(model, finished_at) as model, max(finished_at) as updated from runs
)
