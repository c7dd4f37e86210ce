# The workload of a LeastFragmentation policy, as classes of task that each take part of one node.
#
# One type is prized: it is what the policy tries not to strand. A class takes a Portion of that,
# and units of a few other types. Tasks that differ only in the nodes that they may use are of one
# class, whose weight then depends on the node.

cimport cython
from libc.stdint cimport int32_t, int64_t


cdef enum:
    OTHER_TYPES = 4  # that a workload is followed in, besides the prized one


@cython.final
cdef class Workload:
    """The engine's half of a LeastFragmentation. A graph knows it by its identity."""

    cdef readonly tuple requests  # (Query, weight)

    def __init__(self, tuple requests not None):
        self.requests = requests


cdef struct Portion:
    # What one task takes of the prized type: the same part of each of so many vertices.
    int64_t count  # 0 if it takes none
    int fraction  # ONE_DEVICE for whole ones, or 0 if it takes only units of their pools
    int pool_type  # that it takes units of in each; or NONE
    int64_t pool_units


cdef struct Task:
    # What one of a goal takes of a node.
    Portion portion
    int64_t others[OTHER_TYPES]  # by TaskMix.other_types
    bint takes_node  # all of it


@cython.final
@cython.internal
cdef class TaskMix:
    """A Workload, bound to one graph's types."""

    cdef int prized  # WORLD if the workload takes nothing of a node
    cdef int other_types[OTHER_TYPES]  # WORLD for those that are not in use
    cdef list portions  # each different Portion as a tuple, with a list of its classes' `others`
    cdef list weights  # ((portion, others), filters, weight) for each request; see `filters_of`


cdef list tasks_of_plans(State g, list plans):
    """(Plan, the number of a goal that is met in one node, weight), for some (Plan, weight)."""
    cdef list tasks = []
    cdef Plan plan
    for whole, weight in plans:
        for plan in plans_within(whole):
            if plan.parts is None:
                copies = 1 if plan.gang is None else plan.gang.count
                list_tasks(g, plan, plan.goals, weight * copies, tasks)
    return tasks


cdef TaskMix mix_of_tasks(State g, list tasks):
    cdef TaskMix mix = TaskMix.__new__(TaskMix)
    cdef dict classes = {}
    cdef Plan plan
    cdef Task task
    choose_types(g, mix, tasks)
    mix.weights = []
    for plan, number, weight in tasks:
        task = task_of(g, mix, &plan.goals[<int>number])
        portion, others = None if task.takes_node else portion_key(&task.portion), others_key(&task)
        if task.takes_node or task.portion.count:
            mix.weights.append(((portion, others), filters_of(plan, mix, number), weight))
        if task.portion.count and not task.takes_node:
            classes.setdefault(portion, {})[others] = None
    mix.portions = [(portion, list(others)) for portion, others in classes.items()]
    return mix


cdef inline tuple portion_key(const Portion* portion):
    return portion.count, portion.fraction, portion.pool_type, portion.pool_units


cdef inline Portion portion_of_key(tuple key) except *:
    return Portion(count=key[0], fraction=key[1], pool_type=key[2], pool_units=key[3])


cdef inline tuple others_key(const Task* task):
    cdef Task copy = task[0]
    return tuple(copy.others)


cdef int list_tasks(State g, Plan plan, const Goal* parent, double weight, list tasks) except -1:
    """List the topmost goals under this one that are for a node, or are met inside one."""
    cdef const Goal* goal
    cdef int i
    for i in range(parent.width):
        goal = &parent.children[i]
        if not goal.mixed and (goal.inner or goal.type != SLOT and g.types[goal.type].is_node):
            tasks.append((plan, goal.number, weight * goal.low))
        else:
            list_tasks(g, plan, goal, weight * goal.low, tasks)
    return 0


cdef int choose_types(State g, TaskMix mix, list tasks) except -1:
    """Choose the prized type and the others.

    It is the type that tasks share, else `gpu`, else the one that they take the most of, in
    proportion to what exists.
    """
    cdef dict demands = {}
    cdef set shared = set()
    cdef const Goal* goal
    cdef Plan plan
    cdef Need need
    cdef int i, gpu = g.type_ids.get("gpu", NONE)
    for plan, number, weight in tasks:
        goal = &plan.goals[<int>number]
        for i in range(goal.need_count):
            need = goal.needs[i]
            if g.types[need.type].inner:
                total = max(units_at(g, WORLD, need.type, TOTAL), 1)
                demands[need.type] = demands.get(need.type, 0) + weight * need.units / total
        for i in range(1, plan.count):
            if is_sharing_goal(g, &plan.goals[i]):
                shared.add(plan.goals[i].type)
    cdef list ranked = sorted([
        (type not in shared, type != gpu, -demands.get(type, 0), g.type_names[type], type)
        for type in shared.union(demands)
    ])
    mix.prized = ranked[0][4] if ranked else WORLD
    for i in range(OTHER_TYPES):
        mix.other_types[i] = ranked[1 + i][4] if 1 + i < len(ranked) else WORLD
    return 0


cdef inline bint is_sharing_goal(State g, const Goal* goal) noexcept:
    """Whether a goal takes part of a device: a fraction, or else just units of a pool under it."""
    if goal.fraction or goal.type == SLOT or not (goal.inner and goal.width == 1):
        return goal.fraction != 0
    cdef const Goal* pool = goal.children
    return goal.mode == SHARED and pool.type != SLOT and g.types[pool.type].traits.divisible


cdef Task task_of(State g, TaskMix mix, const Goal* goal) noexcept:
    """What one of a goal, which is for a node or is met inside one, takes of the node."""
    cdef Task task
    cdef Need need
    cdef int i, n
    task.portion = Portion(count=0, fraction=ONE_DEVICE, pool_type=NONE, pool_units=0)
    task.takes_node = goal.type != SLOT and g.types[goal.type].is_node and holds_vertex(goal)
    for i in range(OTHER_TYPES):
        task.others[i] = 0
    for n in range(goal.need_count):
        need = goal.needs[n]
        if need.type == mix.prized:
            task.portion.count = need.units
        for i in range(OTHER_TYPES):
            task.others[i] += need.units if need.type == mix.other_types[i] else 0
    if not task.portion.count:
        find_shared_portion(g, mix.prized, goal, 1, &task.portion)
    return task


cdef void find_shared_portion(
    State g, int type, const Goal* goal, int64_t count, Portion* portion
) noexcept:
    """Fill in a portion from the first goal, at or under this one, that shares some devices."""
    cdef int i
    if goal.type == type and is_sharing_goal(g, goal):
        portion.count, portion.fraction = count, goal.fraction
        if goal.width and goal.children.type != SLOT:
            portion.pool_type, portion.pool_units = goal.children.type, goal.children.least_units
    for i in range(0 if goal.mixed else goal.width):
        if not portion.count:
            find_shared_portion(g, type, &goal.children[i], goal.children[i].low, portion)


cdef tuple filters_of(Plan plan, TaskMix mix, int number):
    """What decides the nodes that a task may use: its constraint, what it requires of its node, and
    what it requires of the prized type. Each is a Filter or None.
    """
    cdef const Goal* goal = &plan.goals[number]
    return plan.filter, None if goal.inner else requirement_of(goal), required_of(goal, mix.prized)


cdef Filter required_of(const Goal* goal, int type):
    """The requirement of the first goal for a type, at or under this one, that has any."""
    cdef Filter found = requirement_of(goal) if goal.type == type else None
    cdef int i
    for i in range(0 if goal.mixed else goal.width):
        found = found or required_of(&goal.children[i], type)
    return found


cdef bint suits_node(State g, tuple filters, int prized, int32_t node) except -1:
    """Whether a task that has some `filters_of` may use a node."""
    constraint, of_node, of_prized = filters
    if not vertices_passing(g, of_node, node, vertices_passing(g, constraint, node, 1)):
        return False
    cdef int32_t r = NONE if of_prized is None else node
    while r != NONE:
        if g.rows[r].type == prized and vertices_passing(g, of_prized, r, g.rows[r].present):
            return True
        r = walk(g, r, node)
    return of_prized is None
