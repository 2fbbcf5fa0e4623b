"""`aspectmill forget`."""

import click


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("review_ids", metavar="REVIEW_ID...", nargs=-1, required=True)
def forget(folder: str, review_ids: tuple[str, ...]) -> None:
    """Erase reviews for good.

    They leave every table, roll-up and work file, and later exports do not bring them back.
    Reports in DIR are deleted, since they quote reviews.
    """
    from beam_pipeline.store.forgetting import forget as erase

    erased, reports = erase(folder, review_ids)
    before = len(set(review_ids)) - erased
    click.echo(
        f"Erased {erased:,} review{'' if erased == 1 else 's'}."
        + (f" {before:,} had been forgotten before." if before else "")
    )
    if reports:
        click.echo(f"Deleted {', '.join(reports)}. Write a new report with `aspectmill report`.")
