select
    staged.* exclude (file_number, anonymous, reason)
    replace (decisions.review_id as review_id, getvariable('run_id') as run_id),
    outcome
from staged
join decisions using (file_number, record_number)
where outcome in ('added', 'replaced')
order by file_number, record_number;
