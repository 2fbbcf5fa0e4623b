-- Candidate quotes for every row of `wanted`: confident, and of a length that reads well.
create table picked as
with said as (
    select review_id, category, polarity, '' as aspect, sentence_start as place, confidence,
        strlen(sentence) as size
    from aspect_categories
    union all
    select review_id, category, polarity, aspect, term_start, confidence, strlen(sentence)
    from aspect_terms
    where aspect in (select aspect from wanted)
),

asked as (
    select w.* replace (c.category as category, coalesce(w.aspect, '') as aspect)
    from wanted as w
    join (select distinct category from review_categories) as c
        on w.category is null or w.category = c.category
),

candidates as (
    select
        said.*, source, coalesce(product, '') as product, created_at, stars, label,
        round(confidence * 20) - 4 * (size not between 30 and 220)::int
            + hash(review_id, place) % 1000003 / 1000003 as merit
    from said join counted_reviews using (review_id) join labels using (review_id)
),

matches as (
    select number, c.* from candidates as c join asked using (category, polarity, aspect, label)
    union all
    select number, c.*
    from candidates as c
    join (from asked where label is null) as w using (category, polarity, aspect)
    where (w.source is null or w.source = c.source)
        and (w.product is null or w.product = c.product)
        and (w.start is null or (created_at >= w.start and created_at < w.until))
)

select number, unnest(
    arg_max({
        'review_id': review_id, 'category': category, 'polarity': polarity, 'aspect': aspect,
        'place': place, 'product': product, 'created_at': created_at, 'stars': stars, 'merit': merit
    }, merit, 12),
    recursive := true
)
from matches
group by number;

with quoted as (
    select distinct picked.*, c.sentence, sentence_start, sentence_end
    from picked
    join aspect_categories as c using (review_id, category)
    where place >= sentence_start and place < sentence_end
)

select
    number, q.review_id, q.product, q.created_at, stars, q.sentence, merit,
    coalesce(list({
        'start': term_start - sentence_start, 'end': term_end - sentence_start, 'opinion': opinion
    } order by term_start) filter (term_start is not null), []) as terms
from quoted as q
left join (from aspect_terms semi join picked using (review_id)) as t
    on (t.review_id, t.category, t.polarity) = (q.review_id, q.category, q.polarity)
    and q.aspect in ('', t.aspect) and term_start >= sentence_start and term_end <= sentence_end
group by all
order by len(terms) = 0, merit desc, q.review_id, q.sentence
