cpu_sources = files(
  'reference/backend.c',
  'reference/linear.c',
  'reference/movement.c',
  'reference/pack.c',
  'reference/pointwise.c',
  'reference/rows.c',
)

cpu_lib = static_library('nn-cpu', cpu_sources, dependencies: engine_dep)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: engine_dep)
