-- A stored review gives way only to a version that the model has analysed.
create temp table replaced as
select review_id from mined where outcome = 'replaced' and reason is null;

create view standing as
from mined
where outcome <> 'rebuilt' or review_id not in (from replaced);

create temp table broken as
select review_id, outcome, source_file, record_number, reason
from standing
where reason is not null;

-- Readable records of which nothing will be stored.
create temp table unmined as
from broken
union all
select
    decisions.review_id, outcome, source_file, record_number,
    'has a later version, and the model failed on that'
from decisions
join staged using (file_number, record_number)
where outcome = 'superseded' and decisions.review_id in (select review_id from broken);

create view failed as
select source_file, record_number, reason from staged where reason is not null
union all
select source_file, record_number, reason from unmined;

-- `new_<table>` holds the rows that this run adds to that table.
create view new_reviews as
select * replace (coalesce(run_id, getvariable('run_id')) as run_id)
from standing
where reason is null;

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

-- Those skipped too, or a run without --id-column would bring back an old or a forgotten one.
create view new_versions as
select review_id, new_version as version, if(outcome <> 'known', created_at, null) as created_at
from decisions
anti join broken using (review_id)
where new_version is not null;

create view new_readings as
select * exclude (file_number) from surveyed semi join decisions using (file_number)
except from readings;

-- A record that an earlier run rejected for the same reason is listed once.
create view new_rejects as
select *, getvariable('run_id') as run_id
from failed
anti join rejects using (source_file, record_number, reason)
order by all;

-- The files that need never be read again. One that the model failed on gets another try.
create view new_inputs as
select fingerprint, count(*) - count(reason) as readable, count(reason) as rejected
from staged
anti join unmined using (source_file)
anti join inputs using (fingerprint)
group by fingerprint;
