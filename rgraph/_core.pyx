# The one extension. Each file below has one subject and opens with its invariants. A folder uses
# only itself and the folders before it. docs/architecture.md is the map.

# Values and arrays. It knows no graph.
include "_engine/base/bits.pyx"
include "_engine/base/arrays.pyx"
include "_engine/base/arithmetic.pyx"
include "_engine/base/sorting.pyx"
include "_engine/base/events.pyx"
include "_engine/base/quoting.pyx"
include "_engine/base/idsets.pyx"
include "_engine/base/hostlists.pyx"
include "_engine/base/id_ranges.pyx"
include "_engine/base/names.pyx"
include "_engine/base/arguments.pyx"
include "_engine/base/lock.pyx"

# Declares all state, and alone writes the counts.
include "_engine/store/records.pyx"
include "_engine/store/filters.pyx"
include "_engine/store/search.pyx"
include "_engine/store/undo.pyx"
include "_engine/store/state.pyx"
include "_engine/store/invalidation.pyx"
include "_engine/store/rows.pyx"
include "_engine/store/types.pyx"
include "_engine/store/picks.pyx"
include "_engine/store/counts.pyx"
include "_engine/store/indexes.pyx"
include "_engine/store/lookup.pyx"
include "_engine/store/insertion.pyx"
include "_engine/store/successors.pyx"
include "_engine/store/outages.pyx"
include "_engine/store/properties.pyx"
include "_engine/store/copy.pyx"

# Alone writes jobs and holds. It never searches.
include "_engine/jobs/windows.pyx"
include "_engine/jobs/holds.pyx"
include "_engine/jobs/gang_record.pyx"
include "_engine/jobs/jobs.pyx"
include "_engine/jobs/debts.pyx"
include "_engine/jobs/conflicts.pyx"
include "_engine/jobs/bookings.pyx"
include "_engine/jobs/handover.pyx"

# Adds, removes, moves and resizes rows.
include "_engine/topology/parts.pyx"
include "_engine/topology/add.pyx"
include "_engine/topology/links.pyx"
include "_engine/topology/remove.pyx"
include "_engine/topology/move.pyx"
include "_engine/topology/resize.pyx"
include "_engine/topology/sweep.pyx"

# Meets goals in a view. From here to `analysis`, only the Search and caches are written.
include "_engine/match/goals.pyx"
include "_engine/match/policies.pyx"
include "_engine/match/constraints.pyx"
include "_engine/match/views.pyx"
include "_engine/match/debt_view.pyx"
include "_engine/match/candidates.pyx"
include "_engine/match/slot_hosts.pyx"
include "_engine/match/slots.pyx"
include "_engine/match/flexible_slots.pyx"
include "_engine/match/matcher.pyx"

# Shares members among domains.
include "_engine/gang/domains.pyx"
include "_engine/gang/capacity.pyx"
include "_engine/gang/shares.pyx"
include "_engine/gang/placement.pyx"
include "_engine/gang/refill.pyx"

# Whether a whole request fits.
include "_engine/fit/plans.pyx"
include "_engine/fit/retries.pyx"
include "_engine/fit/fit.pyx"

# Asks for many fits to give one answer.
include "_engine/analysis/bounds.pyx"
include "_engine/analysis/running_bounds.pyx"
include "_engine/analysis/end_times.pyx"
include "_engine/analysis/earliest.pyx"
include "_engine/analysis/shortfalls.pyx"
include "_engine/analysis/explain_gang.pyx"
include "_engine/analysis/explain.pyx"
include "_engine/analysis/preemption.pyx"

# Searches and then changes, whole or not at all.
include "_engine/commit/rollback.pyx"
include "_engine/commit/allocate.pyx"
include "_engine/commit/claims.pyx"
include "_engine/commit/member_recovery.pyx"
include "_engine/commit/repair.pyx"
include "_engine/commit/reshape.pyx"

# Alone takes the lock, makes handles and calls hooks.
include "_engine/api/locking.pyx"
include "_engine/api/vertices.pyx"
include "_engine/api/where.pyx"
include "_engine/api/allocations.pyx"
include "_engine/api/allocation_data.pyx"
include "_engine/api/claims.pyx"
include "_engine/api/handover.pyx"
include "_engine/api/export.pyx"
include "_engine/api/snapshot.pyx"
include "_engine/api/pickling.pyx"
include "_engine/api/checks.pyx"
include "_engine/api/transactions.pyx"
include "_engine/api/engine.pyx"
