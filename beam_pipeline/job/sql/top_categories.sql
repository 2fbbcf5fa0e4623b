-- Reviews are counted, so that one long rant is one voice. "overall" names nothing to act on.
select category, count(distinct review_id) as voices
from aspect_categories
where polarity = ? and category <> 'overall'
    and review_id not in (select review_id from reviews where is_repost)
group by category
order by voices desc, category
limit 4;
