-- For --rebuild. `stored` is `reviews` with its kept columns as one list.
with given as (
    select
        decisions.review_id, rating, max(stars) as stars,
        arg_max(kept, (file_number, record_number)) as kept
    from staged
    join decisions using (file_number, record_number)
    group by decisions.review_id, rating
)

select
    stored.* replace (
        list_transform(stored.kept, lambda value, i: coalesce(value, given.kept[i])) as kept,
        coalesce(given.stars, stored.stars) as stars
    ),
    case when pros_end > 0 then [pros_start, pros_end] end as pros,
    case when cons_end > 0 then [cons_start, cons_end] end as cons,
    'rebuilt' as outcome
from stored
left join given
    on given.review_id = stored.review_id and given.rating is not distinct from stored.rating
left join sides on sides.review_id = stored.review_id
order by stored.run_id, stored.source_file, stored.record_number;
