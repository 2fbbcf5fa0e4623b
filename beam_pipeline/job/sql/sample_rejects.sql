-- For --dry-run.
select parse_filename(source_file) as file, record_number as record, reason as "rejected, since it"
from staged
where reason is not null
order by file_number, record_number
limit 5;
