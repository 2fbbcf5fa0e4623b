-- One row per review and category, so that one long rant is one voice.
select review_id, source, product, created_at, month, category, polarity, stars
from (
    select review_id, category, verdict(polarity) as polarity from aspect_categories group by all
)
join counted_reviews using (review_id)
