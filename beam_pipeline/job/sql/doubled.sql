-- An unchanged file that gives new reviews only because it is read with other options.
select file_number, count(*)
from surveyed
semi join readings using (file)
anti join readings using (file, options)
join decisions using (file_number)
where outcome = 'added'
group by file_number
order by file_number
limit 1;
