-- One row per source, product and aspect. Only aggregates that can spill to disk are used.
with totals as materialized (
    select source, product, count(*) as analyzed_reviews, row_number() over () as item
    from counted_reviews
    group by source, product
),

mentions as materialized (
    select item, voice, aspect, category, lower(opinion) as opinion, polarity
    from aspect_terms
    join (
        select review_id, item, row_number() over () as voice
        from counted_reviews as r
        join totals on r.source = totals.source and r.product is not distinct from totals.product
    ) using (review_id)
),

tallies as (
    select
        item, aspect,
        count(*) as reviews,
        count(*) filter (polarity = 'positive') as positive,
        count(*) filter (polarity = 'neutral') as neutral,
        count(*) filter (polarity = 'negative') as negative,
        count(*) filter (polarity = 'mixed') as mixed
    from (select item, aspect, voice, verdict(polarity) as polarity from mentions group by all)
    group by all
),

categories as (
    select item, aspect, category
    from mentions
    where category is not null
    group by item, aspect, category
    qualify row_number() over (
        partition by item, aspect order by count(distinct voice) desc, category
    ) = 1
),

opinions as (
    select item, aspect, concat_ws(', ', opinion, lead(opinion) over w, lead(opinion, 2) over w)
        as opinions
    from mentions
    where opinion is not null
    group by item, aspect, opinion
    window w as (partition by item, aspect order by count(distinct voice) desc, opinion)
    qualify row_number() over w = 1
)

select
    source, product, aspect, category, opinions,
    reviews, positive, neutral, negative, mixed, analyzed_reviews,
    reviews / analyzed_reviews as share,
    (positive - negative) / reviews as net_sentiment,
    net_bound(positive, negative, reviews, -1) as net_sentiment_low,
    net_bound(positive, negative, reviews, 1) as net_sentiment_high
from tallies
join totals using (item)
left join categories using (item, aspect)
left join opinions using (item, aspect)
order by source, product, aspect
