-- The reviews that every roll-up counts. A repost is not another voice.
select review_id, source, product, created_at, month_of(created_at) as month, stars
from reviews
where status = 'analyzed' and is_repost is not true
