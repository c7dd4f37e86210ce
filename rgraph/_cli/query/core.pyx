# The part of `rgraph query` that runs for every line of a script. It is compiled because in Python
# it took several times as long as a match. The files below share one namespace.

include "jobspecs.pyx"
include "session.pyx"
include "dispatch.pyx"
include "matching.pyx"
include "status.pyx"
