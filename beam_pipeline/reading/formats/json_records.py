"""One JSON object as a row, with what some APIs put in places of their own."""

from beam_pipeline.reading.columns import role_of
from beam_pipeline.reading.rows import Row, flatten, objects

# Reddit's and YouTube's replies are other people's comments, where a shop's are the seller's.
THREADS = ("data.replies.data.children", "replies.comments")


def unwrapped(record: Row) -> Row:
    """Google Play lists a review's own fields beside the developer's answer."""
    for comment in objects(record["comments"]) if "comments" in record else ():
        if isinstance(own := comment.get("userComment"), dict):
            return record | own | {"comments": None}
    return record


def as_row(record: Row) -> Row:
    row = flatten(unwrapped(record))
    if "reviewRating" in record or "review" in record:  # schema.org states the scale apart
        for rating in ("reviewRating", "review.reviewRating"):
            if (best := row.get(f"{rating}.bestRating")) and f"{rating}.ratingValue" in row:
                row[f"{rating}.ratingValue"] = f"{row[f'{rating}.ratingValue']}/{best}"
    return row


def replies(row: Row) -> list[Row]:
    # Reddit's "more" is only a link to further replies.
    return [
        r for name in THREADS if name in row for r in objects(row[name]) if r.get("kind") != "more"
    ]


def product_fields(holder: Row) -> Row:
    """What an object says about the product of the reviews within it."""
    stated = {
        n: c for n, c in holder.items() if isinstance(c, str | int) and role_of(n) == "product"
    }
    is_product = "@type" in holder and "review" in holder and "name" in holder  # schema.org
    return stated | {"product": holder["name"]} if is_product else stated
