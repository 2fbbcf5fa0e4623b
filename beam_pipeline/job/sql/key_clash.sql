-- A key that holds different texts or products within one file is no key.
select any_value(source_file), any_value(source_id), min(record_number), max(record_number)
from staged
where version is not null
group by file_number, review_id
having min(hash(text)) <> max(hash(text)) or min(product) <> max(product)
order by file_number, 3
limit 1;
