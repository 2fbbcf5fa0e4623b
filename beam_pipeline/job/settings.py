"""Rows made in different ways must not be mixed."""

from beam_pipeline.job.spec import Job
from beam_pipeline.store.store import Settings, Store
from beam_pipeline.store.tables import kept_column
from khgcn_models.errors import AspectmillError


def settings_of(job: Job) -> Settings:
    keep = {name.lower(): name for name in job.reading.keep}  # SQL ignores a column's case
    for name in keep.values():
        if (column := kept_column(name)) != name and column.lower() in keep:
            raise AspectmillError(
                f"--keep {name} is stored as {column}, which is kept too. "
                "Leave out one of them, or rename it in the file."
            )
    model = "+".join(bundle.label for bundle in job.model.bundles().values())
    return Settings(model=model, scheme=dict(job.model.scheme), keep=tuple(keep.values()))


def agreed(store: Store, job: Job, wanted: Settings) -> Settings:
    """The folder's own settings, if they match. The order of names makes no difference."""
    stored = wanted if job.rebuild else store.settings() or wanted
    for what, before, now in (
        ("the model", {stored.model}, {wanted.model}),
        ("the categories", _entries(stored.scheme), _entries(wanted.scheme)),
        ("the kept columns", set(stored.keep), set(wanted.keep)),
    ):
        if before != now:
            only = [", ".join(sorted(side)) or "nothing" for side in (before - now, now - before)]
            raise AspectmillError(
                f"This run differs from {store.root.url} in {what}: only the folder has {only[0]}, "
                f"and only this run has {only[1]}. Use the folder's settings, or add --rebuild to "
                "analyse its stored reviews again with these."
            )
    return stored


def _entries(scheme: dict[str, str]) -> set[str]:
    return {f"{name} ({text})" if text else name for name, text in scheme.items()}
