-- What becomes of each readable record. No text passes through here, so it stays small.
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
    select * exclude (copy) replace (
        case when copy = 1 then review_id else md5(review_id || copy) end as review_id
    )
    from numbered
),

checked as (
    select
        identified.*,
        stored.review_id is not null as is_stored,
        coalesce(identified.created_at < stored.created_at, false) as is_older,
        identified.review_id in (select review_id from forgotten)
        -- Content is known under either kind of id, so --id-column can come and go.
        or coalesce(version, identified.review_id) in (
            select review_id from reviews
            union all select review_id from forgotten
            union all select version from versions
        )
        or row_number() over (
            partition by identified.review_id, version order by file_number, record_number
        ) > 1 as is_known
    from identified
    left join (select review_id, created_at from reviews) as stored using (review_id)
)

select
    file_number, record_number, review_id, version,
    case
        when is_known or is_older then 'known'
        -- Of a key's new versions, the latest by time and then by place in the input is kept.
        when row_number() over (
            partition by review_id, is_known or is_older
            order by created_at desc nulls last, file_number desc, record_number desc
        ) > 1 then 'superseded'
        when is_stored then 'replaced'
        else 'added'
    end as outcome
from checked;
