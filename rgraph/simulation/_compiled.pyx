# The parts of a simulation that run for every job. They are compiled because in Python they took
# several times as long as the queue did. The files below share one namespace.

include "job.pyx"
include "swf_log.pyx"
include "player.pyx"
include "figures.pyx"
