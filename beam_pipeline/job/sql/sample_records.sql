-- For --dry-run: the first records, taken from each file in turn.
select
    parse_filename(source_file) as file, record_number as record, source_id,
    left(product, 24) as product, strftime(created_at, '%Y-%m-%d %H:%M') as created_at,
    rating, round(stars, 2) as stars, status,
    left(text, 60) || if(length(text) > 60, '...', '') as text
from staged
where reason is null
order by record_number, file_number
limit 8;
