# Engine: the class that Graph extends, and the methods that concern a graph as a whole.
#
# Its other methods come from a chain of classes, one for each subject: LookupCalls, ClusterCalls,
# JobCalls and PlacementCalls. They add no fields to State, and `help(Graph)` groups by them.
#
# Every method reads its arguments, enters the call (see locking.pyx), and hands over to a lower
# layer. Public docstrings are written in the .pyx, and .ci/stub_docs.py copies them to the stub.


cdef class Engine(PlacementCalls):
    """The compiled part of Graph, which is its only subclass."""

    def _set_policy(self, policy):
        _guard = enter_call(self)
        read_policy(policy, &self.default_policy)

    def _policy_name(self):
        _guard = enter_call(self)
        return policy_name(self.default_policy)

    def _known_properties(self):
        """The name and value of each property that some vertex has, or had lately."""
        _guard = enter_call(self)
        return {item for properties in self.property_sets for item in properties.items()}

    def _types(self, bint parents_only):
        """The types in use, or only those of which some vertices have children."""
        _guard = enter_call(self)
        return [
            name for name, t in self.type_ids.items()
            if is_in_use(self, t) and (self.types[t].traits.branches or not parents_only)
        ]

    def _hook(self, task, value):
        """Run a task that needs Python code. Graph overrides this: see `_HOOKS` beside it."""
        raise TypeError("the engine is only for Graph to subclass")

    def transaction(self):
        """Make the calls in a `with` block one step, which other threads see whole or not at all.

        An exception that leaves the block undoes its changes. Transactions nest, and cost in
        proportion to their changes. Other threads that use the graph wait until the block ends.

        Returns:
            A Transaction, to enter once. Its `rollback` undoes the changes without an exception.
        """
        return Transaction.__new__(Transaction, self, ENGINE_ONLY)

    def _on_rollback(self, function, *arguments):
        """Have a function called if this thread's open transaction is rolled back.

        That is how state outside the engine follows it. The latest such function is called first.
        """
        if self._lock.is_ours() and self.transactions:
            (<Transaction>self.transactions[-1]).undoers.append((function, arguments))

    def _copy_from(self, Engine other not None):
        """Take on another graph's state. No other thread may have this graph yet."""
        _theirs, _ours = enter_call(other), enter_call(self, CHANGING)
        copy_state(self, other)

    def _dump(self):
        """The graph's parts, links and ledger, all as of one moment."""
        _guard = enter_call(self)
        return *export(self, None), dump_ledger(self)

    def _load_ledger(self, ledger, list gangs not None):
        _guard = enter_call(self, CHANGING)
        load_ledger(self, ledger, gangs, Numbering(self))

    def _load_journal(self, ledger, list gangs not None, list sections not None, last_serial):
        _guard = enter_call(self, CHANGING)
        load_journal(self, ledger, gangs, sections, last_serial)

    def _refuse_open_transaction(self):
        """Wait for any other thread's transaction to end, and raise if this thread has one."""
        _guard = enter_call(self)
        refuse_open_transaction(self)

    def _take_changes(self, bint is_whole):
        _guard = enter_call(self)
        refuse_open_transaction(self)
        return take_changes(self, is_whole)

    def _stop_noting_changes(self):
        _guard = enter_call(self)
        self.notes = None

    def check(self):
        """Rebuild every count and index from the vertices, and compare it with the one in use.

        It visits the whole graph and changes nothing.

        Raises:
            RGraphError: They differ, which is a bug in rgraph.
        """
        _guard = enter_call(self)
        check_state(self)
