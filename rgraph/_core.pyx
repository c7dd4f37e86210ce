# The one extension. Each file below has one subject and opens with its invariants.
# docs/architecture.md is the map.

# Values
include "_engine/base/bits.pyx"
include "_engine/base/idsets.pyx"
include "_engine/base/hostlists.pyx"

# Data
include "_engine/store/records.pyx"
include "_engine/jobs/windows.pyx"
include "_engine/store/search.pyx"
include "_engine/store/state.pyx"
include "_engine/api/collector.pyx"
include "_engine/api/locking.pyx"
include "_engine/base/arguments.pyx"
include "_engine/store/picks.pyx"
include "_engine/base/id_ranges.pyx"

# The graph
include "_engine/store/rows.pyx"
include "_engine/store/counts.pyx"
include "_engine/store/indexes.pyx"
include "_engine/store/lookup.pyx"
include "_engine/store/outages.pyx"
include "_engine/store/properties.pyx"
include "_engine/api/vertices.pyx"
include "_engine/api/where.pyx"

# Changing its shape
include "_engine/topology/parts.pyx"
include "_engine/topology/add.pyx"
include "_engine/topology/links.pyx"
include "_engine/api/export.pyx"
include "_engine/topology/remove.pyx"
include "_engine/topology/resize.pyx"

# Jobs
include "_engine/jobs/holds.pyx"
include "_engine/jobs/debts.pyx"
include "_engine/api/allocations.pyx"
include "_engine/api/allocation_data.pyx"
include "_engine/jobs/handover.pyx"

# Matching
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

# Gangs
include "_engine/gang/domains.pyx"
include "_engine/gang/capacity.pyx"
include "_engine/gang/placement.pyx"
include "_engine/commit/repair.pyx"
include "_engine/commit/member_recovery.pyx"

# Time, and answers
include "_engine/analysis/bounds.pyx"
include "_engine/analysis/running_bounds.pyx"
include "_engine/analysis/end_times.pyx"
include "_engine/analysis/earliest.pyx"
include "_engine/commit/allocate.pyx"
include "_engine/jobs/conflicts.pyx"
include "_engine/jobs/bookings.pyx"
include "_engine/commit/claims.pyx"
include "_engine/analysis/shortfalls.pyx"
include "_engine/analysis/explain_gang.pyx"
include "_engine/analysis/explain.pyx"
include "_engine/analysis/preemption.pyx"

# The whole state
include "_engine/api/copy.pyx"
include "_engine/api/snapshot.pyx"
include "_engine/api/checks.pyx"
include "_engine/api/engine.pyx"
