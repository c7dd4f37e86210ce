# Transaction: several calls as one step.
#
# It holds the graph's lock, so other threads wait, and keeps an undo log. The caller's code runs
# between the calls, so the garbage collector is left alone. A finalizer that the collector runs
# there knows nothing of the transaction, so the jobs that it ends stay ended in a rollback.
#
# Open transactions are a stack, and share one log. If one ends while a later one is open, as they
# can in generators, their changes can't be told apart: both are undone, and both raise.

cimport cython
from cpython.contextvars cimport get_value
from libc.stdint cimport int32_t, int64_t

from contextvars import ContextVar
from gc import callbacks as _gc_callbacks

from rgraph._errors import RGraphError


# The marks of the open transactions that the running code is inside. Each asyncio task has its own.
cdef object entered = ContextVar("rgraph.transactions", default=())
cdef str REFUSE_OTHER_TASK = (
    "another task of this thread has a transaction open on the graph: don't await inside one"
)
cdef str OVERLAPPED = (
    "a transaction ended before one that began inside it, so both were rolled back then: "
    "don't yield or await inside one"
)


@cython.internal
cdef class Ending:
    """A finalizer's end to a job, or to part of one."""

    cdef int repeat(self, State g) except -1:
        """Make it again, as far as a rollback has undone it."""
        raise NotImplementedError


@cython.final
@cython.internal
cdef class Release(Ending):
    cdef object id
    cdef int64_t serial
    cdef IdSet ranks
    cdef set numbers

    cdef int repeat(self, State g) except -1:
        cdef int32_t j = g.job_indexes.get(self.id, NONE)
        if j != NONE and g.job_table[j].serial == self.serial:  # not another job of the same id
            release_some(g, j, self.ranks, self.numbers)
        return 0


@cython.final
cdef class Transaction:
    """Several changes to a graph as one step. `Graph.transaction` makes one, for a `with` block.

    The changes are kept unless an exception leaves the block or `rollback` is called. Those of an
    inner transaction are also undone if an outer one is rolled back.
    """

    cdef State g
    cdef Savepoint start
    cdef object mark  # stands for it in `entered`, which must not keep the graph alive
    cdef bint is_used  # it has been entered
    cdef bint is_cut_short  # one around it has ended, and has ended it too
    cdef list undoers  # (function, arguments) for the state that is kept outside the engine
    cdef list finalized  # the Endings that finalizers have made in it
    cdef bint is_in_finalizer  # the garbage collector is at work in this transaction's thread
    cdef bint is_finalizers  # a finalizer opened it, so a rollback undoes that finalizer's Endings

    def __cinit__(self, State graph not None, key):
        if key is not ENGINE_ONLY:
            raise TypeError("transactions come from a graph: see Graph.transaction")
        self.g, self.undoers, self.finalized, self.mark = graph, [], [], object()

    def __enter__(self):
        """Wait for any other thread's transaction to end, and begin this one.

        Returns:
            This Transaction.

        Raises:
            RGraphError: It has been entered before, or another asyncio task has one open.
        """
        cdef State g = self.g
        _guard = enter_call(g)
        if self.is_used:
            raise RGraphError("a transaction can be entered only once")
        entered.set(entered.get() + (self.mark,))
        g.phase = CHANGING
        self.is_finalizers = is_finalizer_running(g)
        g.transactions.append(self)
        _gc_callbacks.append(self._on_collection)
        self.start, self.is_used = begin_transaction(g), True
        g._lock.acquire()  # held past this call, until `__exit__`
        return self

    def __exit__(self, type, value, traceback):
        """End the transaction, first undoing it if the block raised. The exception is passed on.

        Raises:
            RGraphError: It overlaps another without nesting. Both have been rolled back.
        """
        cdef bint ends_early = self.depth() + 1 < len(self.g.transactions)
        cdef Transaction inner
        try:
            if (type is not None or ends_early) and self.g.phase != BROKEN:
                self.rollback()
        finally:
            try:
                while self.depth() + 1 < len(self.g.transactions):
                    inner = self.g.transactions[-1]
                    inner.close()
                    inner.is_cut_short = True
            finally:
                self.close()
        if ends_early and type is None:
            raise RGraphError(OVERLAPPED)

    def rollback(self):
        """Undo every change that has been made in this transaction so far.

        The block goes on, and changes that it makes afterwards are kept as usual.

        Raises:
            RGraphError: The block has ended, or is another thread's.
        """
        self.depth()
        # Whoever has the transaction may undo it, as the task that closes a generator does.
        token = entered.set(entered.get() + ((<Transaction>self.g.transactions[-1]).mark,))
        cdef list undoers = []
        try:
            undoers = self.undo_calls()
            self.end_again()
        finally:
            try:
                call_undoers(undoers)
            finally:
                entered.reset(token)

    cdef Py_ssize_t depth(self) except -1:
        """How many open transactions are around this one."""
        if self.is_cut_short:
            raise RGraphError(OVERLAPPED)
        if not (self.g._lock.is_ours() and self in self.g.transactions):
            raise RGraphError("the transaction is not open in this thread")
        return self.g.transactions.index(self)

    cdef int close(self) except -1:
        """End the transaction, and leave its changes to the one around it, if there is one."""
        cdef State g = self.g
        cdef Transaction outer
        cdef Py_ssize_t depth = self.depth()
        del g.transactions[depth]
        end_transaction(g)
        try:
            if self._on_collection in _gc_callbacks:
                _gc_callbacks.remove(self._on_collection)
            if depth:
                outer = g.transactions[depth - 1]
                outer.undoers += self.undoers
                # A release that goes with an adapter's own state must be undone along with that.
                if not (self.is_finalizers and self.undoers):
                    outer.finalized += self.finalized
            elif g.phase == BETWEEN_CALLS:
                tidy_up(g)
            entered.set(tuple([mark for mark in entered.get() if mark is not self.mark]))
        finally:
            g._lock.release()
        return 0

    cdef list undo_calls(self):
        """Undo the engine's changes in this and inner transactions. Returns all their `undoers`."""
        cdef Py_ssize_t depth = self.depth()
        cdef Transaction inner
        cdef list undoers = [], finalized = []
        _guard = enter_call(self.g)
        roll_back(self.g, &self.start)
        for inner in self.g.transactions[depth:]:
            undoers += inner.undoers
            finalized += inner.finalized
            inner.start, inner.undoers, inner.finalized = self.start, [], []
        self.finalized = [] if self.is_finalizers else finalized
        return undoers

    cdef int end_again(self) except -1:
        """Repeat the Endings that a rollback undid, since their finalizers won't run again."""
        cdef Ending ending
        _guard = enter_call(self.g, CHANGING)
        for ending in self.finalized:
            ending.repeat(self.g)
        return 0

    def _on_collection(self, phase, info):
        """The garbage collector calls this as it starts and stops."""
        if self.g._lock.is_ours():
            self.is_in_finalizer = phase == "start"


cdef int tidy_up(State g) except -1:
    """Free removed rows, which had to be kept while a transaction might put them back."""
    _guard = enter_call(g, CHANGING)
    return sweep_if_due(g)


cdef int call_undoers(list undoers) except -1:
    """Call each, the latest first. One that Ctrl-C interrupts is called once more."""
    error = None
    for function, arguments in reversed(undoers):
        for _ in range(2):
            try:
                function(*arguments)
                break
            except BaseException as raised:
                error = raised
    if error is not None:
        raise error
    return 0


cdef bint is_in_another_task(State g) except -1:
    """Whether the running code is outside the open transaction, which must have awaited.

    Its calls would be undone by a rollback that it knows nothing of. A finalizer's are let in.
    """
    if (<Transaction>g.transactions[-1]).mark in <tuple>get_value(entered):
        return False
    return not is_finalizer_running(g)


cdef bint is_finalizer_running(State g) except -1:
    """Whether the collector has called a finalizer in the middle of an open transaction."""
    return any([(<Transaction>transaction).is_in_finalizer for transaction in g.transactions])


cdef int note_release(State g, int32_t j, IdSet ranks, set numbers) except -1:
    """Tell the innermost transaction of a release, if a finalizer is making it."""
    if not is_finalizer_running(g):
        return 0
    cdef Release release = Release.__new__(Release)
    release.id, release.serial = g.job_ids[j], g.job_table[j].serial
    release.ranks, release.numbers = ranks, numbers
    if g.job_table[j].state == RUNNING and ranks is None and numbers is None:
        for each in g.undo.objects:
            if isinstance(each, Undoer) and (<Undoer>each).note_ended(release.serial):
                break
    return note_ending(g, release)


cdef int note_ending(State g, Ending ending) except -1:
    (<Transaction>g.transactions[-1]).finalized.append(ending)
    return 0


cdef bint has_finalizer_ended_any(State g) except -1:
    """Whether one has, in the innermost transaction."""
    return len(g.transactions) > 0 and len((<Transaction>g.transactions[-1]).finalized) > 0
