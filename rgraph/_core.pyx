# The one extension. Each file below has one subject and opens with its invariants.
# docs/architecture.md is the map.

# Values
include "_engine/bits.pyx"
include "_engine/idsets.pyx"
include "_engine/hostlists.pyx"

# Data
include "_engine/records.pyx"
include "_engine/windows.pyx"
include "_engine/search.pyx"
include "_engine/state.pyx"
include "_engine/collector.pyx"
include "_engine/turns.pyx"
include "_engine/arguments.pyx"
include "_engine/picks.pyx"
include "_engine/runs.pyx"

# The graph
include "_engine/rows.pyx"
include "_engine/counts.pyx"
include "_engine/indexes.pyx"
include "_engine/tables.pyx"
include "_engine/status.pyx"
include "_engine/properties.pyx"
include "_engine/vertices.pyx"
include "_engine/selection.pyx"

# Changing its shape
include "_engine/parts.pyx"
include "_engine/building.pyx"
include "_engine/links.pyx"
include "_engine/exporting.pyx"
include "_engine/removal.pyx"
include "_engine/pools.pyx"

# Jobs
include "_engine/jobs.pyx"
include "_engine/usage.pyx"
include "_engine/allocations.pyx"
include "_engine/descriptions.pyx"
include "_engine/handover.pyx"

# Matching
include "_engine/queries.pyx"
include "_engine/policies.pyx"
include "_engine/filters.pyx"
include "_engine/views.pyx"
include "_engine/owing.pyx"
include "_engine/streams.pyx"
include "_engine/hosts.pyx"
include "_engine/slots.pyx"
include "_engine/mixing.pyx"
include "_engine/matching.pyx"

# Gangs
include "_engine/formations.pyx"
include "_engine/rooms.pyx"
include "_engine/gangs.pyx"
include "_engine/crews.pyx"
include "_engine/dividing.pyx"

# Time, and answers
include "_engine/probes.pyx"
include "_engine/gauges.pyx"
include "_engine/agenda.pyx"
include "_engine/timeline.pyx"
include "_engine/placing.pyx"
include "_engine/rivals.pyx"
include "_engine/bookings.pyx"
include "_engine/claims.pyx"
include "_engine/shortfalls.pyx"
include "_engine/gang_diagnosis.pyx"
include "_engine/diagnosis.pyx"
include "_engine/victims.pyx"

# The whole state
include "_engine/copying.pyx"
include "_engine/ledgers.pyx"
include "_engine/checks.pyx"
include "_engine/engine.pyx"
