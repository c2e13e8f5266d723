engine_sources = files(
  'backend.c',
  'error.c',
  'graph/builder.c',
  'graph/graph.c',
  'graph/infer.c',
  'graph/node.c',
  'graph/pointwise.c',
  'graph/shorthands.c',
  'graph/simplify.c',
  'limit.c',
  'model.c',
  'passes/expose.c',
  'ort/flatbuffer.c',
  'ort/ort.c',
  'passes/fold_conv.c',
  'passes/optimise.c',
  'passes/rewrite.c',
  'passes/widen.c',
  'plan/compile.c',
  'plan/run.c',
  'plan/stages.c',
  'schedule/describe.c',
  'schedule/memory.c',
  'schedule/schedule.c',
  'shape.c',
  'stored/bind.c',
  'stored/format.c',
  'tensor.c',
  'type.c',
)
subdir('onnx')
subdir('ops')
engine_deps = [glib_dep, m_dep, dependency('libprotobuf-c')]

engine_lib = static_library('nn-engine', engine_sources,
  include_directories: src_include,
  dependencies: engine_deps,
)
engine_dep = declare_dependency(
  link_with: engine_lib,
  include_directories: src_include,
  dependencies: engine_deps,
)
