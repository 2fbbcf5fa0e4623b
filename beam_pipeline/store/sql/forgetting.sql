-- `asked` holds the ids to forget.
create view unknown as
from asked
anti join reviews using (review_id)
anti join forgotten using (review_id)
order by review_id;

-- With every content that a key has held, so that a run without --id-column knows them too.
create view new_forgotten as
(from asked union select version from versions semi join asked using (review_id))
except from forgotten;
