-- For --rebuild. `stored` is `reviews` with its kept columns as one list.
with given as (
    select decisions.review_id, arg_max(kept, (file_number, record_number)) as kept
    from staged
    join decisions using (file_number, record_number)
    group by all
)

select
    stored.* replace (
        list_transform(stored.kept, lambda value, i: coalesce(value, given.kept[i])) as kept
    ),
    case when pros_end > 0 then [pros_start, pros_end] end as pros,
    case when cons_end > 0 then [cons_start, cons_end] end as cons,
    'rebuilt' as outcome
from stored
left join given using (review_id)
left join sides using (review_id)
where stored.review_id not in (select review_id from decisions where outcome = 'replaced');
