-- From the view named. The rejects of a file that was not read again are among those stored.
select source_file, record_number, reason
from (
    select source_file, record_number, reason, false as is_stored from query_table(?)
    union all
    select source_file, record_number, reason, true from rejects
)
where reason is not null
order by is_stored, source_file, record_number
limit 1;
