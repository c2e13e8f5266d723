engine_sources = files(
  'backend.c',
  'error.c',
  'graph/grid.c',
  'limit.c',
  'list.c',
  'plan/batch.c',
  'plan/run.c',
  'shape.c',
  'tensor.c',
  'type.c',
)
graph_sources = files(
  'graph/attention.c',
  'graph/builder.c',
  'graph/graph.c',
  'graph/infer.c',
  'graph/node.c',
  'graph/pointwise.c',
  'graph/quantized.c',
  'graph/shorthands.c',
  'graph/simplify.c',
  'plan/compile.c',
  'plan/stages.c',
  'rewrites/attention.c',
  'rewrites/batch.c',
  'rewrites/batch_axis.c',
  'rewrites/expose.c',
  'rewrites/fold_conv.c',
  'rewrites/optimise.c',
  'rewrites/rewriter.c',
  'rewrites/single.c',
  'rewrites/widen.c',
  'schedule/describe.c',
  'schedule/memory.c',
  'schedule/schedule.c',
)
subdir('ops')
engine_deps = [glib_dep, m_dep]

# These handle a node at a time, at load, so their size matters more than their speed.
ops_lib = static_library('nn-ops', graph_sources, ops_sources,
  c_args: load_time_args,
  override_options: ['optimization=s'],
  include_directories: src_include,
  dependencies: engine_deps,
)
engine_lib = static_library('nn-engine', engine_sources,
  objects: ops_lib.extract_all_objects(recursive: false),
  include_directories: src_include,
  dependencies: engine_deps,
)
engine_dep = declare_dependency(
  link_with: engine_lib,
  include_directories: src_include,
  dependencies: engine_deps,
)
