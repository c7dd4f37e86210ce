# From a line of input to a call of its command.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.stdint cimport uint64_t

from rgraph._base.quoting import quote
from rgraph._cli.query.syntax import Kind
from rgraph._errors import FormatError, RGraphError


cdef extern from "Python.h":
    object PyObject_Vectorcall(function, PyObject** arguments, size_t count, PyObject* keywords)


@cython.final
cdef class Command:
    """`run` takes the session, and then the words given.

    Only the last parameters may be optional. The very last takes the rest of the line, spaces and
    all, unless it repeats.
    """

    cdef readonly str name, summary, usage
    cdef readonly tuple aliases, parameters, examples
    cdef object run
    # Positions count the words of a line, in which the command's own is 0.
    cdef Py_ssize_t fewest  # arguments that it needs
    cdef tuple choices  # (position, the words allowed there)
    cdef Py_ssize_t first_file  # the position of a file that it reads, or 0
    cdef bint files_repeat  # so every later word names one too

    def __init__(self, name, aliases, parameters, run, summary, examples=()):
        self.name, self.aliases, self.parameters = name, aliases, parameters
        self.run, self.summary, self.examples = run, summary, examples
        self.usage = " ".join([name, *[parameter.usage for parameter in parameters]])
        self.fewest = sum([not parameter.optional for parameter in parameters])
        self.choices = ()
        for position, parameter in enumerate(parameters, 1):
            if parameter.kind is Kind.CHOICE:
                self.choices += ((position, parameter.choices),)
            elif parameter.kind in (Kind.FILE, Kind.JOBSPEC) and not self.first_file:
                self.first_file, self.files_repeat = position, parameter.repeats

    cdef list checked(self, list words, str line):
        """The words of a line, with any beyond the last parameter joined to it."""
        cdef Py_ssize_t position, given = len(words) - 1, most = len(self.parameters)
        cdef tuple allowed
        if given < self.fewest or given > most == 0:
            raise FormatError(f"usage: {self.usage}; try help {self.name}")
        if given > most and not self.parameters[-1].repeats:
            words = line.rstrip().split(None, most)
        for position, allowed in self.choices:
            if position < len(words) and not is_among(words[position], allowed):
                raise FormatError(f"expected {' or '.join(allowed)}, not {quote(words[position])}")
        return words


def run_lines(dict commands not None, Session session not None, list lines not None):
    """Run each line with the Command for its first word. An error is one line on stderr."""
    session.requests.clear()  # a jobspec may have been rewritten before these lines were sent
    for line in lines:
        PyErr_CheckSignals()
        run_line(commands, session, <str?>line)


cdef int run_line(dict commands, Session session, str line) except -1:
    cdef list words = line.split()
    cdef Command command = commands.get(words[0]) if words else None
    cdef Py_ssize_t position
    if command is None:
        if words and not words[0].startswith("#"):
            session.complain(f"unknown command {quote(words[0])}; try help")
        return 0
    try:
        words = command.checked(words, line)
        if position := command.first_file:
            for position in range(position, len(words) if command.files_repeat else position + 1):
                session.inputs.add(words[position])
        words[0] = session
        PyObject_Vectorcall(command.run, PySequence_Fast_ITEMS(words), len(words), NULL)
    except RGraphError as error:
        session.complain(f"{command.name}: {error}")
    return 0


cdef inline bint is_among(str word, tuple allowed) except -1:
    cdef str each
    for each in allowed:
        if each == word:
            return True
    return False


cpdef object whole_number(str word, str meaning):
    """The number that up to 19 ASCII digits spell. `meaning` is for the error, if they don't."""
    cdef Py_UCS4 digit
    cdef uint64_t number = 0
    cdef bint is_number = 0 < len(word) < 20
    for digit in word:
        is_number &= "0" <= digit <= "9"
        number = 10 * number + (<uint64_t>digit - ord("0"))
    if not is_number:
        raise FormatError(f"{quote(word)} is not {meaning}")
    return number
