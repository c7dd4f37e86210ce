# Two nodes, each with a slot of cores and a GPU.
version: 9999
resources:
  - type: node
    count: {min: 1, max: 2, operator: "+", operand: 1}
    with:
      - type: slot
        label: &label task
        count: 1
        with:
          - &cores {type: core, count: 2}
          - <<: *cores
            type: gpu
            count: 1
tasks:
  - command: [app, !!str 1]
    slot: *label
    count:
      per_slot: 1
attributes:
  system:
    duration: 3.6e3
    constraints:
      not:
        - hostlist: ["node[2-3]"]
  user:
    note: |
      café
