# Copying a State. Arrays are copied whole, and values that never change are shared. What is built
# on demand (lookups, indexes, filters) is left for the copy to build if it needs it.

from libc.stdint cimport int16_t, int32_t, uint64_t


cdef int copy_state(State copy, State g) except -1:
    """Make `copy` a copy of `g`. It must be new, so that no handle refers to it."""
    cdef int32_t holds = g.hold_count, jobs = len(g.job_ids)
    cdef int t
    if copy.row_count != 1 or copy.job_ids:
        raise TypeError("only a blank graph can become a copy")
    grow_zeroed(&copy.pins, &copy.pin_capacity, g.row_count // ROWS_PER_PIN + 1, sizeof(int32_t))
    copy_array(&copy.rows, &copy.row_capacity, g.rows, g.row_count, sizeof(Row))
    copy_array(&copy.profiles, &copy.profile_capacity, g.profiles, g.profile_count, sizeof(Profile))
    # With no capacity to spare, the copy's first job would move all the others again.
    copy_array(&copy.holds, &copy.hold_capacity, g.holds, holds, sizeof(Hold), spare=holds // 8)
    copy_array(&copy.job_table, &copy.job_capacity, g.job_table, jobs, sizeof(Job), spare=jobs // 8)
    copy_array(
        &copy.hardware, &copy.hardware_capacity, g.hardware, g.hardware_capacity, sizeof(uint64_t)
    )
    grow_zeroed(&copy.types, &copy.type_capacity, len(g.type_names), sizeof(TypeTable))
    for t in range(len(g.type_names)):
        copy_type(&copy.types[t], &g.types[t])

    copy.row_count, copy.spare_row, copy.removed_rows = g.row_count, g.spare_row, g.removed_rows
    copy.last_serial, copy.next_rank = g.last_serial, g.next_rank
    copy.has_second_parents = g.has_second_parents
    copy.profile_count, copy.profile_limit = g.profile_count, g.profile_limit
    copy.profile_ids = g.profile_ids.copy()
    copy.kinds, copy.kind_ids = g.kinds.copy(), g.kind_ids.copy()
    copy.has_other_subsystems = g.has_other_subsystems
    copy.names, copy.links = g.names.copy(), g.links.copy()
    copy.type_names, copy.type_ids = g.type_names.copy(), g.type_ids.copy()
    copy.spare_types, copy.type_limit = g.spare_types.copy(), g.type_limit
    copy.next_ids = g.next_ids.copy()

    copy.outage_reasons, copy.leaf_properties = g.outage_reasons.copy(), g.leaf_properties.copy()
    copy.property_sets, copy.property_set_ids = g.property_sets.copy(), g.property_set_ids.copy()

    copy.hold_count, copy.spare_hold, copy.spare_job = g.hold_count, g.spare_hold, g.spare_job
    copy.job_ids, copy.job_indexes = g.job_ids.copy(), g.job_indexes.copy()
    copy.jobs_are_shuffled = g.jobs_are_shuffled
    copy.gangs, copy.job_labels = g.gangs.copy(), g.job_labels.copy()
    copy.next_job, copy.default_windows = g.next_job, g.default_windows
    copy.jobs_opened = g.jobs_opened
    copy.bookings, copy.downtimes, copy.debts = g.bookings, g.downtimes, g.debts
    copy.first_window_end, copy.promises = g.first_window_end, g.promises

    copy.clock, copy.expires_at, copy.default_policy = g.clock, g.expires_at, g.default_policy
    copy.rank_set, copy.rows_by_rank.buckets, copy.rows_by_name.buckets = None, 0, 0
    change_schema(copy)
    return 0


cdef int copy_type(TypeTable* copy, const TypeTable* table) except -1:
    """Overwrite a type table with another's census and tallies, but no indexes or pins."""
    cdef int c
    cdef Column* column
    cdef const Column* source
    free_type(copy)
    copy[0] = table[0]
    copy.columns, copy.column_of, copy.loads, copy.spare_tally_indexes = NULL, NULL, NULL, NULL
    copy.width = copy.column_capacity = copy.map_capacity = copy.spare_capacity = copy.pins = 0
    copy.indexes, copy.indexed = [NULL, NULL, NULL], 0
    copy_array(&copy.loads, &copy.load_capacity, table.loads, table.tally_count, sizeof(int32_t))
    copy_array(
        &copy.column_of, &copy.map_capacity, table.column_of, table.map_capacity, sizeof(int16_t)
    )
    copy_array(
        &copy.spare_tally_indexes,
        &copy.spare_capacity,
        table.spare_tally_indexes,
        table.spare,
        sizeof(int32_t),
    )
    grow_zeroed(&copy.columns, &copy.column_capacity, table.width, sizeof(Column))
    copy.width = table.width
    for c in range(table.width):
        column, source = &copy.columns[c], &table.columns[c]
        column.type, column.figure_bytes = source.type, source.figure_bytes
        copy_array(
            &column.figures,
            &column.capacity,
            source.figures,
            table.tally_count,
            tally_bytes(source),
        )
    return 0
