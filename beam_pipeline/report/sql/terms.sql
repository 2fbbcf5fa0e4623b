-- The terms that the most reviews use, on each side of each category.
select category, polarity, aspect, count(distinct review_id) as count
from aspect_terms
semi join counted_reviews using (review_id)
where polarity <> 'neutral' and list_contains($categories, category)
group by category, polarity, aspect
qualify row_number() over (partition by category, polarity order by count desc, aspect) <= 5
order by count desc, aspect, category, polarity
