-- A key that holds different texts within one file is no key.
select any_value(source_file), any_value(source_id), min(record_number), max(record_number)
from staged
where version is not null
group by file_number, review_id
having min(hash(text)) <> max(hash(text))
order by file_number, 3
limit 1;
