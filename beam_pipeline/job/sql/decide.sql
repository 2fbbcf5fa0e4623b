-- What becomes of each readable record: the same as if the records came one run at a time.
-- No text passes through here, so it stays small.
create temp table decisions as
with numbered as (
    select
        file_number, record_number, review_id, version, created_at,
        -- Two anonymous "Great!"s in one file are two reviews.
        case when anonymous
            then row_number() over (partition by file_number, review_id order by record_number)
            else 1
        end as copy
    from staged
    where reason is null
),

identified as (
    select
        file_number, record_number, version, created_at,
        if(copy = 1, numbered.review_id, md5(numbered.review_id || copy)) as review_id,
        coalesce(version, if(copy = 1, numbered.review_id, md5(numbered.review_id || copy)))
            as content
    from numbered
),

-- Content is known under either kind of id, so --id-column can come and go.
stored_content as (
    select review_id as content from reviews
    union all select review_id from forgotten
    union all select version from versions
),

new_content as (
    from identified
    anti join stored_content using (content)
    qualify row_number() over (partition by content order by file_number, record_number) = 1
),

unseen as (from new_content anti join forgotten using (review_id)),

stored_keys as (
    select review_id, max(created_at) as latest
    from versions
    semi join unseen using (review_id)
    group by review_id
),

-- A version dated before one that came earlier is an old export, and changes nothing.
fresh as (
    select unseen.*, stored_keys.review_id is not null as is_stored
    from unseen
    left join stored_keys using (review_id)
    qualify created_at is null or created_at >= greatest(
        latest, max(created_at) over (partition by review_id order by file_number, record_number)
    )
),

judged as (
    select
        file_number, record_number,
        case
            when row_number() over (
                partition by review_id order by file_number desc, record_number desc
            ) > 1 then 'superseded'
            when is_stored then 'replaced'
            else 'added'
        end as outcome
    from fresh
)

select
    file_number, record_number, identified.review_id, identified.created_at,
    new_content.version as new_version, coalesce(outcome, 'known') as outcome
from identified
left join new_content using (file_number, record_number)
left join judged using (file_number, record_number);
