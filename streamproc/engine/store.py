"""One shard's RocksDB. See ``state/README.md``."""

import heapq
import resource
import shutil
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import cast

import polars as pl
import rocksdict
from msgspec.structs import replace

from streamproc.engine import records
from streamproc.engine.checkpoint import FORMAT, Checkpoint
from streamproc.errors import StreamprocError
from streamproc.settings import Model
from streamproc.ties.stored import Ties

# No id is empty, so these sort before every tie.
_CHECKPOINT = b"\0progress"
_INBOX = b"\0inbox"
_BEFORE_TIES = b"\1"
_CACHE = rocksdict.Cache(256 << 20)  # For all the shards of a process.
_FILES_FOR_A_SHARD = 32  # Its store's files, and its sockets to the brokers.
_FILES_FOR_THE_REST = 128

# RocksDB also says "Corruption" when it cannot open a sound file, so these causes go first.
_PASSING_CAUSES = {
    "Too many open files": "Raise the limit on open files, or give this process fewer shards.",
    "No space left": "Is the disk full?",
    "quota": "Is the disk full?",
    "File too large": "Is the disk full?",
    "Permission denied": "Check the folder's owner and permissions.",
    "Read-only": "Check that the disk is mounted for writing.",
    "Input/output error": "Check the disk.",
    "Cannot allocate memory": "Check the memory.",
    "/LOCK": "Is the folder in use by another process or Processor?",
}
_SIGNS_OF_DAMAGE = "Corruption", "No such file or directory"


class StoreError(StreamprocError):
    """RocksDB failed. A store that is ``damaged`` has to be rebuilt; any other is left as it is."""

    def __init__(self, path: Path, cause: Exception) -> None:
        text = str(cause)
        advice = next((cure for sign, cure in _PASSING_CAUSES.items() if sign in text), None)
        self.damaged = advice is None and any(sign in text for sign in _SIGNS_OF_DAMAGE)
        if self.damaged:
            advice = "It is damaged, and must be made anew from the events."
        advice = advice or "It has been left as it is. A worker's store may be deleted safely."
        super().__init__(f"Cannot use the store in {path}: {cause}. {advice}")


def allow_open_files(shards: int) -> None:
    """Raise the process's limit on open files, and refuse more shards than that allows."""
    needed = _FILES_FOR_THE_REST + shards * _FILES_FOR_A_SHARD
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = 8 * needed if hard == resource.RLIM_INFINITY else hard
    if most < needed:
        raise StreamprocError(
            f"{shards:,} shards need up to {needed:,} open files, and this process may have "
            f"{most:,}. Raise its hard limit (ulimit -Hn), or use fewer --shards."
        )
    if soft != resource.RLIM_INFINITY and soft < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _options(only_copy: bool) -> rocksdict.Options:
    table = rocksdict.BlockBasedOptions()
    table.set_block_cache(_CACHE)
    table.set_bloom_filter(10, False)
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(table)
    options.set_compression_type(rocksdict.DBCompressionType.none())  # Varints are dense already.
    options.set_write_buffer_size(16 << 20)
    options.set_max_bytes_for_level_base(64 << 20)
    options.set_level_zero_file_num_compaction_trigger(2)
    options.set_max_open_files(256)
    options.set_keep_log_file_num(2)
    options.set_max_log_file_size(1 << 20)
    if only_copy:  # By default, RocksDB silently drops all that follows a bad spot in its log.
        options.set_wal_recovery_mode(rocksdict.DBRecoveryMode.tolerate_corrupted_tail_records())
    return options


def _as_stored(checkpoint: Checkpoint) -> bytes:
    """With the format of the records beside it, so that an older release leaves them alone."""
    return replace(checkpoint, format=FORMAT).encode()


class Store:
    """Changes are staged, and `commit` writes them with the checkpoint in one atomic batch.

    Parameters
    ----------
    path
        The folder. It is made if it is missing.
    model
        The settings that the ties are made with.
    only_copy
        Each commit waits for the disk. Otherwise a power cut may undo the last commits, which a
        worker then reads from Kafka again.
    """

    def __init__(self, path: Path, model: Model, only_copy: bool = False) -> None:
        self.path = path
        self._model = model
        self._writing = rocksdict.WriteOptions()
        self._writing.sync = only_copy
        self._options = _options(only_copy)
        self._staged = rocksdict.WriteBatch(raw_mode=True)
        self._open()

    def _open(self) -> None:
        with self._errors():
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._db = rocksdict.Rdict(str(self.path), self._options)

    @staticmethod
    def destroy(path: Path) -> None:
        """Delete a store that is not open."""
        shutil.rmtree(path, ignore_errors=True)

    def close(self) -> None:
        # Closing flushes. That fails after any failed write, and what was committed is in the log.
        with suppress(StoreError), self._errors():
            self._db.close()

    def checkpoint(self) -> Checkpoint | None:
        """The last one that was committed, or None for a new store."""
        with self._errors():
            data = self._db.get(_CHECKPOINT)
        return None if data is None else Checkpoint.decode(data)

    def get(self, keys: pl.Series) -> Ties:
        """The ties with these keys. One that is not stored has no contacts."""
        with self._errors():
            values = cast(list[bytes | None], self._db.get(keys.cast(pl.Binary).to_list()))
        return records.decode(keys, values, self._model)

    def scan(self, after: str, ties: int, size: int = 16 << 20) -> Ties:
        """The ties that follow a key: up to this many, or this many bytes. It may be empty."""
        return scan_stores([self], after, ties, size)

    def _records(self, after: str) -> Generator[tuple[bytes, bytes]]:
        with self._errors():
            cursor = self._db.iter()
            try:
                cursor.seek(after.encode() + b"\0" if after else _BEFORE_TIES)
                while cursor.valid():
                    yield cursor.key(), cursor.value()
                    cursor.next()
                cursor.status()
            finally:
                del cursor  # It would keep the database locked after `close`.

    def stage(self, ties: Ties, gone: pl.Series) -> None:
        """Have the next commit write these ties, and delete those with the keys ``gone``."""
        put = self._staged.put
        for key, record in zip(
            ties.keys.cast(pl.Binary).to_list(), records.encode(ties), strict=True
        ):
            put(key, record)
        for key in gone.cast(pl.Binary).to_list():
            self._staged.delete(key)

    def commit(self, checkpoint: Checkpoint) -> None:
        """Write all that is staged, and the checkpoint."""
        batch = self._staged
        self._staged = rocksdict.WriteBatch(raw_mode=True)
        batch.put(_CHECKPOINT, _as_stored(checkpoint))
        batch.delete(_INBOX)
        with self._errors():
            self._db.write(batch, self._writing)

    def purge(self, checkpoint: Checkpoint) -> None:
        """Rewrite the files, so that they name no deleted tie, and no checkpoint but this one."""
        every_file = rocksdict.CompactOptions()
        every_file.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force())
        with self._errors():
            self._db.put(_CHECKPOINT, _as_stored(checkpoint))
            self._db.flush()
            self._db.compact_range(None, None, every_file)
            self._db.close()
        self._open()  # RocksDB's manifest names keys of the old files until it is opened again.

    def note(self, name: str) -> bytes | None:
        """A value that is kept beside the ties, where no `control` topic does."""
        with self._errors():
            return cast(bytes | None, self._db.get(b"\0" + name.encode()))

    def put_note(self, name: str, value: bytes) -> None:
        """Keep a `note`."""
        with self._errors():
            self._db.put(b"\0" + name.encode(), value, self._writing)

    def hold(self, frame: bytes) -> None:
        """Keep a frame until the next commit, where no broker does."""
        with self._errors():
            self._db.put(_INBOX, frame)

    def held(self) -> bytes | None:
        """The frame that was held when the last run ended, if any."""
        with self._errors():
            return cast(bytes | None, self._db.get(_INBOX))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # rocksdict raises nothing more particular.
            raise StoreError(self.path, error) from None


def scan_stores(stores: Sequence[Store], after: str, ties: int, size: int = 16 << 20) -> Ties:
    """`Store.scan` over the ties of several stores together."""
    keys: list[bytes] = []
    values: list[bytes] = []
    with ExitStack() as stack:
        cursors = [stack.enter_context(closing(store._records(after))) for store in stores]
        for key, value in islice(heapq.merge(*cursors), ties):
            keys.append(key)
            values.append(value)
            if (size := size - len(value)) <= 0:
                break
    found = pl.Series("key", keys, pl.Binary).cast(pl.String)
    return records.decode(found, values, stores[0]._model)


def stored_ties(stores: Sequence[Store], at_a_time: int = 50_000) -> Iterator[Ties]:
    """All that these stores hold, in key order."""
    after = ""
    while not (ties := scan_stores(stores, after, at_a_time)).keys.is_empty():
        yield ties
        after = ties.keys[-1]
