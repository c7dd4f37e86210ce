# What a node is worth to a workload, and how much of that a task would take away.
#
# For each class, a node's worth is the sum of two amounts of the prized type: what is free in
# pieces that one more task could use, and what its tasks would use if they came until none fitted.
# The rest is stranded. The first is the measure of Weng et al., "Beware of Fragmentation" (USENIX
# ATC 2023). Classes are weighted, and one that may use a tenth of the prized type counts ten times,
# which saves scarce hardware for it.
#
# A Packing follows the change log, and reads again only the nodes that have changed. It looks only
# at running jobs. Weights and amounts are whole numbers, so that equal costs are exactly equal.

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport INFINITY, floor
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum:
    WEIGHT_SCALE = 1 << 24  # what the weights add up to
    MOST_COPIES = 1 << 30  # of a class on one node
    ROOMS_KEPT = 16  # of a node's partly used devices, the roomiest are tried for a fraction


cdef struct Usable:
    # What a node has for one Portion, in devices that have room for its part of one.
    double devices, room
    double parts  # how many times over they have that


cdef struct PortionSize:
    # A Portion on one sort of node.
    double part, per_part  # of a device, and its reciprocal; both 0 if it can't be had there
    double count, per_count
    int32_t end  # of its classes, which follow those of the Portion before it


cdef struct NodeUse:
    # A node, as it was last read.
    int32_t row
    int32_t sort  # an index of Packing.sorts; NONE if there is no such node
    int64_t version  # rises each time that it is read
    uint64_t hardware
    bint is_idle
    double whole, room  # how many of the prized type are free, and all the room in them and others
    double others[OTHER_TYPES]  # what is free
    double worth
    int partial  # how many of `rooms` are in use
    int32_t rooms[ROOMS_KEPT]  # in ascending order


@cython.final
@cython.internal
cdef class NodeSort:
    """The nodes that the same classes may use, and whose devices have the same pools."""

    cdef frozenset suited  # the `filters_of` those classes
    cdef dict pool_sizes  # by type
    cdef PortionSize* sizes  # by portion
    cdef double* weights  # by class
    cdef double weight_of_whole  # of the tasks that take a whole node
    cdef int32_t size_capacity, weight_capacity

    def __dealloc__(self):
        PyMem_Free(self.sizes)
        PyMem_Free(self.weights)


@cython.final
@cython.internal
cdef class Packing:
    """A workload's view of one graph's nodes."""

    cdef list tasks
    cdef TaskMix mix
    cdef int64_t schema, seen  # the graph's when it was made, and its place in the change log
    cdef list filters  # each different `filters_of` a task
    cdef list sorts
    cdef dict sort_numbers  # by (suited, pool sizes)
    cdef int portions, classes  # how many there are
    cdef double* per_unit  # by other type and then class, the reciprocal of what one task needs
    cdef double* copies  # by class, for `count_copies` to fill
    cdef NodeUse* nodes  # by a node's tally index
    cdef Usable* usable  # by node and then portion
    cdef int32_t slots  # the length of `nodes`, which is a power of two
    cdef int32_t capacities[4]
    cdef int64_t version
    cdef dict tables  # see cost_tables.pyx

    def __dealloc__(self):
        PyMem_Free(self.per_unit)
        PyMem_Free(self.copies)
        PyMem_Free(self.nodes)
        PyMem_Free(self.usable)


cdef Packing new_packing(State g, list tasks):
    """A Packing for some `tasks_of_plans`, which has yet to read any node."""
    cdef Packing p = Packing.__new__(Packing)
    p.tasks, p.schema = tasks, g.schema
    return p


cdef int set_mix(Packing p, TaskMix mix) except -1:
    cdef list classes = [others for _, each in mix.portions for others in each]
    cdef int i, c
    p.mix, p.portions, p.classes = mix, len(mix.portions), len(classes)
    p.filters = list(dict.fromkeys([filters for _, filters, _ in mix.weights]))
    grow(&p.per_unit, &p.capacities[0], OTHER_TYPES * p.classes, sizeof(double))
    grow(&p.copies, &p.capacities[1], p.classes, sizeof(double))
    for i in range(OTHER_TYPES):
        for c in range(p.classes):
            p.per_unit[i * p.classes + c] = 1 / <double>classes[c][i] if classes[c][i] else INFINITY
    return 0


cdef int update_packing(State g, Packing p) except -1:
    """Read again the nodes that have changed. If the weights depend on how, it starts afresh."""
    cdef Unseen unseen = catch_up(g, &p.seen)
    cdef int64_t number
    cdef int32_t top, node
    if unseen.is_lost or g.types[NODE_TYPE].tally_count > p.slots:
        return read_all_nodes(g, p)
    for number in range(unseen.first, unseen.end):
        top = changed_row(g, number)
        node = first_node_at(g, top)
        while node != NONE:
            if not is_as_weighed(g, p, node):
                return read_all_nodes(g, p)
            read_node(g, p, node)
            node = node_after(g, node, top)
    return 0


cdef inline int32_t first_node_at(State g, int32_t top) noexcept:
    """The first node at or under a row of the change log, or NONE."""
    if g.rows[top].flags & NODE:
        return top if g.rows[top].tally_index != NONE else NONE
    return NONE if g.rows[top].flags & (INNER | GONE) else next_node(g, top, top)


cdef inline int32_t node_after(State g, int32_t node, int32_t top) noexcept:
    return NONE if node == top else next_node(g, node, top)


cdef bint is_as_weighed(State g, Packing p, int32_t node) except -1:
    """Whether a node is still of the same sort, and built the same."""
    cdef const NodeUse* use = &p.nodes[g.rows[node].tally_index]
    if use.sort == NONE or not g.rows[node].present:
        return use.sort == NONE and not g.rows[node].present
    if use.row != node or use.hardware != hardware_of(g, node):
        return False
    return use.sort == sort_of(g, p, node)


cdef int32_t sort_of(State g, Packing p, int32_t node) except -1:
    """The number of a node's sort, which is added if it is new."""
    cdef int prized = p.mix.prized
    cdef frozenset suited = frozenset([f for f in p.filters if suits_node(g, f, prized, node)])
    cdef dict pool_sizes = {}
    cdef int32_t r = node if g.types[prized].traits.branches else NONE
    while r != NONE:
        if g.rows[r].flags & POOL and g.rows[g.rows[r].parent].type == prized:
            pool_sizes.setdefault(g.rows[r].type, size_of(g, r))
        r = walk(g, r, node)
    key = suited, frozenset(pool_sizes.items())
    cdef NodeSort sort
    if key not in p.sort_numbers:
        sort = NodeSort.__new__(NodeSort)
        sort.suited, sort.pool_sizes = suited, pool_sizes
        p.sort_numbers[key] = len(p.sorts)
        p.sorts.append(sort)
    return p.sort_numbers[key]


cdef int read_all_nodes(State g, Packing p) except -1:
    cdef int32_t i, node = WORLD
    cdef NodeUse* use
    cdef dict totals = {}  # of the prized type, by sort
    set_mix(p, mix_of_tasks(g, p.tasks))
    p.sorts, p.sort_numbers, p.tables = [], {}, {}
    p.slots = bit_at(highest(g.types[NODE_TYPE].tally_count | 1) + 1)
    grow(&p.nodes, &p.capacities[2], p.slots, sizeof(NodeUse))
    grow(&p.usable, &p.capacities[3], <int64_t>p.slots * p.portions, sizeof(Usable))
    for i in range(p.slots):
        p.nodes[i].sort, p.nodes[i].version = NONE, 0
    while (node := next_node(g, node, WORLD)) != NONE:
        use = &p.nodes[g.rows[node].tally_index]
        use.row, use.sort = node, sort_of(g, p, node)
        use.hardware = hardware_of(g, node)
        totals[use.sort] = totals.get(use.sort, 0) + units_at(g, node, p.mix.prized, TOTAL)
    weigh_classes(p, totals)
    for i in range(p.slots):
        if p.nodes[i].sort != NONE:
            read_node(g, p, p.nodes[i].row)
    return 0


cdef int weigh_classes(Packing p, dict totals) except -1:
    """Fill in each sort's sizes and weights, given how much of the prized type it has."""
    cdef dict reach = dict.fromkeys(p.filters, 0), by_class
    cdef NodeSort sort
    cdef int i, c
    for number, total in totals.items():
        for filters in (<NodeSort>p.sorts[number]).suited:
            reach[filters] += total
    cdef list weights = [(key, f, each / reach[f]) for key, f, each in p.mix.weights if reach[f]]
    cdef double scale = WEIGHT_SCALE / (sum([weight for _, _, weight in weights]) or 1.0)
    for sort in p.sorts:
        by_class, c = {}, 0
        for (portion, others), filters, weight in weights:
            key = portion and (portion, others)
            by_class[key] = by_class.get(key, 0) + floor(weight * scale) * (filters in sort.suited)
        grow(&sort.sizes, &sort.size_capacity, p.portions, sizeof(PortionSize))
        grow(&sort.weights, &sort.weight_capacity, p.classes, sizeof(double))
        sort.weight_of_whole = by_class.get(None, 0)
        for i, (portion, classes) in enumerate(p.mix.portions):
            for others in classes:
                sort.weights[c] = by_class.get((portion, others), 0)
                c += 1
            sort.sizes[i] = size_on(sort, portion_of_key(portion), end=c)
    return 0


cdef PortionSize size_on(NodeSort sort, Portion portion, int32_t end) except *:
    cdef double part = portion.fraction
    cdef int64_t size = sort.pool_sizes.get(portion.pool_type, 0) if portion.pool_units else 0
    if portion.pool_units > size:
        part = 0
    elif portion.pool_units:
        part = max(part, max(1, floor(<double>portion.pool_units * ONE_DEVICE / size)))
    return PortionSize(
        part=part,
        per_part=1 / part if part else 0,
        count=portion.count,
        per_count=1 / <double>max(portion.count, 1),
        end=end,
    )


cdef int read_node(State g, Packing p, int32_t node) except -1:
    """Bring a node's NodeUse, and what it has for each portion, up to date."""
    cdef int32_t r = node, slot = g.rows[node].tally_index
    cdef NodeUse* use = &p.nodes[slot]
    cdef Usable* usable = &p.usable[<int64_t>slot * p.portions]
    cdef int i
    if use.sort == NONE:
        return 0
    cdef NodeSort sort = p.sorts[use.sort]
    p.version += 1
    use.version, use.is_idle, use.partial = p.version, is_idle(&g.rows[node]), 0
    use.whole = units_at(g, node, p.mix.prized, FREE)
    use.room = use.whole * ONE_DEVICE
    for i in range(OTHER_TYPES):
        use.others[i] = units_at(g, node, p.mix.other_types[i], FREE)
    for i in range(p.portions):
        usable[i] = Usable(devices=0, room=0, parts=0)
        add_devices(&usable[i], &sort.sizes[i], ONE_DEVICE, use.whole)
    while r != NONE:
        if g.rows[r].type == p.mix.prized and used_vertices(&g.rows[r]) and is_device(g, r):
            read_devices(g, p, sort, r, use, usable)
        r = walk(g, r, node)
    count_copies(p, use.others)
    use.worth = worth_after(p, sort, usable, NULL, 0, 0, 0)
    use.worth += 2 * use.room * sort.weight_of_whole * use.is_idle
    return 0


cdef void read_devices(
    State g, Packing p, NodeSort sort, int32_t r, NodeUse* use, Usable* usable
) noexcept:
    """Add to a node's figures the devices of a row that are partly used."""
    cdef int32_t rooms[64]
    cdef uint64_t rest = used_vertices(&g.rows[r]) & up_vertices(g, &g.rows[r])
    cdef int32_t room
    cdef int i
    find_unheld_rooms(g, r, rest, rooms)
    while rest and not g.rows[r].flags & ANCESTOR_HELD:
        room, rest = min(rooms[lowest(rest)], room_in_pools(g, r)), rest & (rest - 1)
        if room:
            use.room += room
            keep_room(use, room)
            for i in range(p.portions):
                add_devices(&usable[i], &sort.sizes[i], room, 1)


cdef inline void keep_room(NodeUse* use, int32_t room) noexcept:
    """Insert a room among a node's, which may push out the smallest."""
    cdef int i = use.partial
    if i < ROOMS_KEPT:
        use.partial += 1
        while i and use.rooms[i - 1] > room:
            use.rooms[i] = use.rooms[i - 1]
            i -= 1
    elif room > use.rooms[0]:
        i = 0
        while i + 1 < ROOMS_KEPT and use.rooms[i + 1] < room:
            use.rooms[i] = use.rooms[i + 1]
            i += 1
    else:
        return
    use.rooms[i] = room


cdef inline double times_in(double amount, double per_unit) noexcept:
    """How many whole times an amount has some unit, given the unit's reciprocal."""
    return <int32_t>min((amount + 0.5) * per_unit, <double>MOST_COPIES)


cdef inline void add_devices(
    Usable* usable, const PortionSize* size, double room, double count
) noexcept:
    """Count some devices that have the same room into what a node has for a portion, or out."""
    if room >= size.part:
        usable.devices += count
        usable.room += count * room
        usable.parts += count * times_in(room, size.per_part)


cdef inline void count_copies(Packing p, const double* others) noexcept:
    """Work out how many tasks of each class some units of the other types are enough for."""
    cdef double* copies = p.copies
    cdef const double* per_unit
    cdef double units
    cdef int i, c, classes = p.classes
    for c in range(classes):
        copies[c] = MOST_COPIES
    for i in range(OTHER_TYPES):
        per_unit, units = &p.per_unit[i * classes], others[i] + 0.5
        for c in range(classes if p.mix.other_types[i] != WORLD else 0):
            copies[c] = min(copies[c], units * per_unit[c])
    for c in range(classes):
        copies[c] = <int32_t>copies[c]


cdef double worth_after(
    Packing p,
    NodeSort sort,
    const Usable* usable,
    const int32_t* rooms,
    int partial,
    double whole,
    double part,
) noexcept:
    """A node's worth once `part` is taken from each of some partly used devices and whole ones.

    `rooms` are those of the `partial` ones. `count_copies` must have been given what is then left.
    """
    cdef const PortionSize* size
    cdef Usable left
    cdef double most, fitting, tasks, worth = 0
    cdef int i, c, k, first = 0
    for i in range(p.portions):
        size, left = &sort.sizes[i], usable[i]
        for k in range(partial):
            add_devices(&left, size, rooms[k], -1)
            add_devices(&left, size, rooms[k] - part, 1)
        if whole:
            add_devices(&left, size, ONE_DEVICE, -whole)
            add_devices(&left, size, ONE_DEVICE - part, whole)
        if size.part and left.devices >= size.count:
            most, fitting, tasks = times_in(left.parts, size.per_count), 0, 0
            for c in range(first, size.end):
                fitting += sort.weights[c] * min(p.copies[c], 1.0)
                tasks += sort.weights[c] * min(p.copies[c], most)
            worth += fitting * left.room + tasks * size.count * size.part
        first = size.end
    return worth


cdef struct Cost:
    # What it costs to put a task on a node. The fields are compared in this order.
    int64_t stranded  # how much more is then stranded; UNLIMITED if the task can't go there
    int64_t room_left  # of the prized type, so that the fuller node wins a tie
    int32_t room  # of the first device that the task should take


cdef Cost NO_COST = Cost(stranded=UNLIMITED, room_left=0, room=0)


cdef Cost cost_on(Packing p, const Task* task, int32_t slot) except *:
    """The least that a task could cost on a node that has all its needs."""
    cdef const NodeUse* use = &p.nodes[slot]
    cdef NodeSort sort = p.sorts[use.sort]
    cdef PortionSize size = size_on(sort, task.portion, end=0)
    cdef const Usable* usable = &p.usable[<int64_t>slot * p.portions]
    cdef double others[OTHER_TYPES]
    cdef double worth, whole, best = -1, taken = size.part * size.count
    cdef int i, k, partial
    cdef int32_t room = 0
    if task.takes_node:
        return cost_of_loss(use.worth, use.room, room_left=0, room=0) if use.is_idle else NO_COST
    for i in range(use.partial + 1):
        partial = <int>min(size.count, <double>(use.partial - i))
        if i < use.partial and (not size.count or use.rooms[i] < size.part):
            continue
        if 0 < i < use.partial and use.rooms[i] == use.rooms[i - 1]:
            continue
        if size.count - partial > use.whole:
            break
        if best < 0:
            for k in range(OTHER_TYPES):
                others[k] = max(0, use.others[k] - task.others[k])
            count_copies(p, others)
        whole = size.count - partial
        worth = worth_after(p, sort, usable, &use.rooms[i], partial, whole, size.part)
        if worth > best:
            best, room = worth, use.rooms[i] if partial else ONE_DEVICE
    if best >= 0:
        return cost_of_loss(use.worth - best, taken, use.room - taken, room)
    # Only the matcher can tell what there is for a goal under a device, or for very many devices.
    is_certain = task.portion.pool_type == NONE and use.partial < ROOMS_KEPT
    return NO_COST if is_certain else Cost(stranded=UNLIMITED - 1, room_left=0, room=0)


cdef inline Cost cost_of_loss(double lost, double taken, double room_left, int32_t room) noexcept:
    """The cost of lowering a node's worth. What the task itself takes is not stranded."""
    cdef double most = UNLIMITED // 2, stranded = lost - 2 * taken * WEIGHT_SCALE
    return Cost(
        stranded=<int64_t>max(-most, min(stranded, most)),
        room_left=<int64_t>min(room_left, most),
        room=room,
    )
