select
    category,
    count(*) as reviews,
    count(*) filter (complains(polarity)) as negative,
    count(*) filter (praises(polarity)) as positive
from review_categories
group by category
having negative + positive > 0
order by negative + positive desc, category
