-- `new_<table>` holds the rows that this run adds to that table.
create view new_reviews as
from mined where reason is null;

create view new_aspect_terms as
select review_id, product, created_at, unnest(terms, recursive := true) from new_reviews;

create view new_aspect_categories as
select review_id, product, created_at, unnest(categories, recursive := true) from new_reviews;

create view new_sides as
select
    review_id,
    coalesce(pros[1], 0) as pros_start, coalesce(pros[2], 0) as pros_end,
    coalesce(cons[1], 0) as cons_start, coalesce(cons[2], 0) as cons_end
from new_reviews
where pros is not null or cons is not null;

create view new_versions as
select review_id, version
from decisions
semi join new_reviews using (review_id)
where version is not null and outcome <> 'known';

create view replaced as
select review_id from new_reviews where outcome = 'replaced';

create view failed as
select source_file, record_number, reason from staged where reason is not null
union all
select source_file, record_number, reason from mined where reason is not null;

-- A record that an earlier run rejected for the same reason is listed once.
create view new_rejects as
select *, getvariable('run_id') as run_id
from failed
anti join rejects using (source_file, record_number, reason)
order by all;
