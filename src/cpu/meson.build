reference_sources = files(
  'reference/backend.c',
  'reference/linear.c',
  'reference/movement.c',
  'reference/pack.c',
  'reference/pointwise.c',
  'reference/rows.c',
)

reference_lib = static_library('nn-reference', reference_sources, dependencies: engine_dep)
reference_dep = declare_dependency(link_with: reference_lib, dependencies: engine_dep)

subdir('fast')

cpu_lib = static_library('nn-cpu', fast_sources,
  link_whole: kernel_libs,
  dependencies: [reference_dep, dependency('threads')],
)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: reference_dep)
