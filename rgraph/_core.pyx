# The one extension. Each file below has one subject and opens with its invariants.
# docs/architecture.md is the map.

include "_engine/idsets.pyx"
include "_engine/hostlists.pyx"
include "_engine/queries.pyx"
