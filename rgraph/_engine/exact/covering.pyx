# Covering some amounts with shares: the arithmetic of the exact search, which knows no graph.
#
# There are a few classes of place, so many of each. One place can take any one of its class's
# shares, which has an amount of each demand. The question is how many places should take each
# share, for the sum to cover all that is wanted. That is the cutting-stock problem, and is solved
# by branch and bound.
#
# A bound gives each demand a weight. If what is wanted weighs more than the places that are left
# would with their heaviest shares, it can't be covered. Weights of 0 and 1 give Hall's condition,
# which decides it when each share has only one thing.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    MAX_SHARES = 4096  # of all classes together; it bounds the depth of recursion
    MAX_SUBSETS_OF = 4  # with more demands than this, not every set of them gets a bound

cdef double ROUNDING = 1 + 1e-9  # a bound must fail by this factor, as its sums are not exact


cdef struct Option:
    # One share of one class. A class's options lie side by side.
    int64_t places  # in its class
    int64_t chosen  # how many of them take this share
    bint is_first, is_last  # of its class


@cython.final
@cython.internal
cdef class Cover:
    cdef ExactSearch search
    cdef int demands, count, bounds  # how many there are of demands, options and bounds
    cdef Option* options
    cdef int64_t* shares  # by option, then demand
    cdef int64_t* wanted  # by option, then demand: what the options before it have left uncovered
    cdef double* weights  # by bound, then demand
    cdef double* heaviest  # by option, then bound: of its share and the later ones of its class
    cdef double* later  # by option, then bound: the most that the later classes can weigh
    cdef int32_t capacities[6]
    cdef set dead_ends  # (a class's first option, what was wanted there) that led nowhere

    def __dealloc__(self):
        PyMem_Free(self.options)
        PyMem_Free(self.shares)
        PyMem_Free(self.wanted)
        PyMem_Free(self.weights)
        PyMem_Free(self.heaviest)
        PyMem_Free(self.later)


cdef list cover(ExactSearch x, list wanted, list classes, list costs):
    """How many places take each share of each class, in order. None if there is no way.

    Args:
        wanted: The amount of each demand.
        classes: For each, its shares and how many places it has.
        costs: Lists of what one of each demand uses up of something. They only speed the search.
    """
    cdef Cover c = Cover.__new__(Cover)
    cdef int i, option = 0
    c.search, c.demands, c.dead_ends = x, len(wanted), set()
    c.count = sum([len(shares) for shares, _ in classes])
    if c.count > MAX_SHARES:
        raise OutOfSteps
    grow_zeroed(&c.options, &c.capacities[0], c.count + 1, sizeof(Option))
    grow(&c.shares, &c.capacities[1], c.count * c.demands, sizeof(int64_t))
    grow(&c.wanted, &c.capacities[2], (c.count + 1) * c.demands, sizeof(int64_t))
    for i in range(c.demands):
        c.wanted[i] = wanted[i]
    for shares, places in classes:
        c.options[option].is_first = True
        for share in shares:
            c.options[option].places = places
            for i in range(c.demands):
                c.shares[option * c.demands + i] = share[i]
            option += 1
        c.options[option - 1].is_last = True
    choose_weights(c, costs)
    weigh_shares(c)
    if not cover_from(c, 0, c.options[0].places):
        return None
    return [c.options[i].chosen for i in range(c.count)]


cdef int choose_weights(Cover c, list costs) except -1:
    """Make a bound for each way to weigh the demands, and each of some sets of them."""
    cdef uint64_t subset, every = bit_at(c.demands) - 1
    cdef int64_t most
    cdef int i, option
    cdef list parts_of_a_place = []
    for i in range(c.demands):
        most = 1
        for option in range(c.count):
            most = max(most, c.shares[option * c.demands + i])
        parts_of_a_place.append(1.0 / most)
    subsets = range(1, every + 1)
    if c.demands > MAX_SUBSETS_OF:
        subsets = [every, *[every ^ bit_at(i) for i in range(c.demands)]]
        subsets += [bit_at(i) for i in range(c.demands)]
    for subset in subsets:
        # For one demand, every way to weigh it comes to the same.
        for scale in (None, parts_of_a_place, *costs) if subset & subset - 1 else (None,):
            grow(&c.weights, &c.capacities[3], (c.bounds + 1) * c.demands, sizeof(double))
            for i in range(c.demands):
                c.weights[c.bounds * c.demands + i] = 0
                if subset >> i & 1:
                    c.weights[c.bounds * c.demands + i] = 1 if scale is None else scale[i]
            c.bounds += 1
    return spend(c.search, 30 + c.bounds * c.demands)


cdef int weigh_shares(Cover c) except -1:
    """Fill in `heaviest` and `later`, from the last option to the first."""
    cdef int option, bound, at
    cdef const Option* after
    spend(c.search, c.count * c.bounds * c.demands // 4)
    grow_zeroed(&c.heaviest, &c.capacities[4], (c.count + 1) * c.bounds, sizeof(double))
    grow_zeroed(&c.later, &c.capacities[5], (c.count + 1) * c.bounds, sizeof(double))
    for option in reversed(range(c.count)):
        after = &c.options[option + 1]
        for bound in range(c.bounds):
            at = option * c.bounds + bound
            c.heaviest[at] = weight_of(c, bound, &c.shares[option * c.demands])
            c.later[at] = c.later[at + c.bounds]
            if c.options[option].is_last:
                c.later[at] += after.places * c.heaviest[at + c.bounds]
            else:
                c.heaviest[at] = max(c.heaviest[at], c.heaviest[at + c.bounds])
    return 0


cdef inline double weight_of(Cover c, int bound, const int64_t* amounts) noexcept:
    cdef double weight = 0
    cdef int i
    for i in range(c.demands):
        weight += c.weights[bound * c.demands + i] * amounts[i]
    return weight


cdef bint cover_from(Cover c, int option, int64_t places) except -1:
    """Cover what is still wanted with this option and the later ones, leaving each one's `chosen`.

    `places` of the option's class have yet to take a share.
    """
    cdef const int64_t* wanted = &c.wanted[option * c.demands]
    cdef const int64_t* share = &c.shares[option * c.demands]
    cdef int64_t* left = &c.wanted[(option + 1) * c.demands]
    cdef int64_t chosen, useful = 0
    cdef int i
    if not any_wanted(c, wanted):
        return True
    if option == c.count or is_too_heavy(c, option, places):
        return False
    cdef bint is_last = c.options[option].is_last
    if c.options[option].is_first and option:
        spend(c.search, 15)
        key = option, (<char*>wanted)[:c.demands * sizeof(int64_t)]
        if key in c.dead_ends:
            return False
        c.dead_ends.add(key)  # if it leads anywhere, the search is over
    for i in range(c.demands):
        if share[i]:
            useful = max(useful, divided_up(wanted[i], share[i]))
    chosen = min(useful, places)
    while chosen >= 0:
        for i in range(c.demands):
            left[i] = max(0, wanted[i] - times(chosen, share[i])) if share[i] else wanted[i]
        if cover_from(c, option + 1, c.options[option + 1].places if is_last else places - chosen):
            c.options[option].chosen = chosen
            return True
        if is_last:
            break  # places that are left over are of no use to a later class
        chosen -= 1
    return False


cdef inline bint any_wanted(Cover c, const int64_t* wanted) noexcept:
    cdef int i
    for i in range(c.demands):
        if wanted[i]:
            return True
    return False


cdef bint is_too_heavy(Cover c, int option, int64_t places) except -1:
    """Whether some bound shows that this option and the later ones can't cover what is wanted."""
    cdef int bound, at = option * c.bounds
    cdef double room
    for bound in range(c.bounds):
        room = places * c.heaviest[at + bound] + c.later[at + bound]
        if weight_of(c, bound, &c.wanted[option * c.demands]) > room * ROUNDING:
            spend(c.search, 2 + bound * c.demands // 8)
            return True
    spend(c.search, 2 + c.bounds * c.demands // 8)
    return False
