select
    staged.* exclude (file_number, fingerprint, anonymous, reason)
    replace (decisions.review_id as review_id),
    outcome
from staged
join decisions using (file_number, record_number)
where outcome in ('added', 'replaced')
order by file_number, record_number;
