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

# Lowering runs once, and most of it is small functions that gain nothing from being inlined.
lowering = static_library('nn-lowering', lowering_sources,
  dependencies: reference_dep,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=s'],
)

cpu_lib = static_library('nn-cpu', fast_sources,
  objects: [kernel_objects, lowering.extract_all_objects(recursive: false)],
  dependencies: [reference_dep, dependency('threads')],
)
cpu_dep = declare_dependency(link_with: cpu_lib, dependencies: reference_dep)
