-- The product asked for comes first if it exists. If none was asked for, the latest does.
select product, max(created_at) as latest
from reviews
group by product
order by
    product = getvariable('product') desc nulls last,
    jaro_winkler_similarity(lower(product), lower(getvariable('product'))) desc nulls last,
    latest desc nulls last
limit 5
