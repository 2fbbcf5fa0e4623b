-- One row per source, product, month and category. Product and month may be null.
with totals as (
    select source, product, month, count(*) as analyzed_reviews from counted_reviews group by all
),

tallies as (
    select
        source, product, month, category,
        count(*) as reviews,
        count(*) filter (polarity = 'positive') as positive,
        count(*) filter (polarity = 'neutral') as neutral,
        count(*) filter (polarity = 'negative') as negative,
        count(*) filter (polarity = 'mixed') as mixed
    from review_categories
    group by all
)

select
    tallies.*,
    analyzed_reviews,
    reviews / analyzed_reviews as share,
    (positive - negative) / reviews as net_sentiment,
    net_bound(positive, negative, reviews, -1) as net_sentiment_low,
    net_bound(positive, negative, reviews, 1) as net_sentiment_high
from tallies
join totals on tallies.source = totals.source
    and tallies.product is not distinct from totals.product
    and tallies.month is not distinct from totals.month
order by tallies.source, tallies.product, tallies.month, category
