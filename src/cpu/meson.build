cpu_sources = files(
  'reference/backend.c',
  'reference/linear.c',
  'reference/movement.c',
  'reference/pack.c',
  'reference/pointwise.c',
  'reference/rows.c',
)

subdir('fast')

cpu_lib = static_library('nn-cpu', cpu_sources, fast_sources,
  link_whole: kernel_libs,
  dependencies: [engine_dep, dependency('threads')],
)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: engine_dep)
