delete from counted_reviews where coalesce(product, '') <> getvariable('product');
delete from review_categories where coalesce(product, '') <> getvariable('product');

-- A move across many small products shows only when they are taken together.
create table pooled_changes as
with
    counted_reviews as (select * replace (null::text as product) from main.counted_reviews),
    review_categories as (select * replace (null::text as product) from main.review_categories)
from ({changes});

-- In `moves` and in requests for quotes, a null product means any, and an empty one means none.
create table moves as
with own as (
    select * replace (coalesce(product, '') as product)
    from product_changes
    where getvariable('product') is null or product = getvariable('product')
)
from (
    from own
    union all by name
    -- The move of the whole is old news if one product makes up most of it.
    select whole.*
    from pooled_changes as whole
    anti join own on (own.source, own.month, own.category, own.direction)
            = (whole.source, whole.month, whole.category, whole.direction)
        and 2 * own.analyzed_reviews * abs(own.share - own.baseline_share)
            >= whole.analyzed_reviews * abs(whole.share - whole.baseline_share)
)
where getvariable('since') is null or month >= month_of(getvariable('since'));

-- A change is judged against months that may lie before `since`, so it is set aside first.
create table shown_moves as
select *, row_number() over (order by p_value, product, category, month) as move
from (
    from moves
    -- "overall" names nothing to act on, so it yields to a category that moved with it.
    qualify category <> 'overall'
        or count(*) over (partition by source, product, month, direction) = 1
)
qualify move <= 3 or row_number() over (order by month desc, p_value, product, category) <= 3;

create table move_points as
select
    move, r.month as period, count(*) as total, count(c.review_id) as count
from counted_reviews as r
join shown_moves as m on r.source = m.source
    and (m.product is null or m.product = coalesce(r.product, ''))
    and r.month between m.month - interval 12 months and m.month + interval 12 months
left join (
    select review_id, category from review_categories
    where complains(polarity) and category in (select category from shown_moves)
) as c on (c.review_id, c.category) = (r.review_id, m.category)
group by all;

create macro is_early(moment) as
getvariable('since') is not null and (moment is null or moment < getvariable('since'));

delete from counted_reviews where is_early(created_at);
delete from review_categories where is_early(created_at);

create view scoped_reviews as
from reviews
where (getvariable('product') is null or product = getvariable('product'))
    and not is_early(created_at);

create table labels as
select review_id, coalesce(nullif(trim({by}::text), ''), '(none)') as label
from scoped_reviews
where status = 'analyzed' and is_repost is not true;
