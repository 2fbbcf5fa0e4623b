"""One command at a time in an output folder."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from beam_pipeline.store.folder import Folder
from khgcn_models.errors import AspectmillError

_RENEW_SECONDS = 2.0  # Cloud Storage allows one write a second to an object
_LEASE_SECONDS = 30.0
_RELEASED = b"released"


@contextmanager
def hold(state: Folder, owner: str) -> Iterator[Callable[[], None]]:
    """Yields a check that raises if the lock has been lost. `owner` is what the lock guards."""
    busy = AspectmillError(
        f"Another aspectmill command is working in {owner}. "
        "Wait for it to end, or choose another folder."
    )
    if not state.is_local:
        with _Lease(state / "leases", busy).held() as confirm:
            yield confirm
        return
    Path(state.url).mkdir(parents=True, exist_ok=True)
    # The system releases this lock when its holder dies, however it dies.
    lock = filelock.FileLock(state.path("lock"), blocking=False)
    try:
        held = lock.acquire()
    except filelock.Timeout:
        raise busy from None
    with held:
        yield lambda: None


class _Lease:
    """A bucket's lock. It belongs to whoever created the highest-numbered object.

    The holder keeps rewriting that object. A rival watches it, and creates the next number only
    once it is released or has stood still for a whole lease, so no clocks need agree.
    """

    def __init__(self, folder: Folder, busy: AspectmillError) -> None:
        self._folder, self._busy = folder, busy

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        name, stopped = self._take(), threading.Event()

        def renew() -> None:
            self._folder.write(name, uuid.uuid4().bytes)

        def keep_renewing() -> None:
            while not stopped.wait(_RENEW_SECONDS):
                with suppress(AspectmillError):  # `confirm` tells whether it mattered
                    renew()

        def confirm() -> None:
            if self._folder.names()[-1:] != [name]:
                raise self._busy

        renewer = threading.Thread(target=keep_renewing, daemon=True)
        renewer.start()
        try:
            yield confirm
        finally:
            stopped.set()
            renewer.join()
            with suppress(AspectmillError):  # it will lapse instead
                self._folder.write(name, _RELEASED)

    def _take(self) -> str:
        earlier = self._folder.names()
        if earlier and not self._lapses(earlier[-1]):
            raise self._busy
        name = f"{int(earlier[-1]) + 1 if earlier else 1:012}"
        if not self._folder.create(name, uuid.uuid4().bytes) or self._folder.names()[-1] != name:
            raise self._busy
        for old in earlier:
            self._folder.remove(old)
        return name

    def _lapses(self, name: str) -> bool:
        if (first := self._content(name)) == _RELEASED:
            return True
        logging.getLogger(__name__).warning(
            "The folder is locked. Waiting up to %g seconds to see if its holder is alive.",
            _LEASE_SECONDS,
        )
        deadline = time.monotonic() + _LEASE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_RENEW_SECONDS / 2)
            if (now := self._content(name)) != first:
                return now == _RELEASED
        return True

    def _content(self, name: str) -> bytes:
        try:
            return self._folder.read(name)
        except AspectmillError:
            if self._folder.has(name):
                raise
            raise self._busy from None  # the next holder has cleared it away
