shader_sources = files(
  'blocks/load.c',
  'blocks/product.c',
  'caps.c',
  'glsl/constants.c',
  'glsl/frame.c',
  'glsl/library.c',
  'glsl/memory.c',
  'glsl/writer.c',
  'kernels/concat.c',
  'kernels/gate.c',
  'kernels/index.c',
  'kernels/movement.c',
  'kernels/pointwise.c',
  'kernels/rows.c',
  'kernels/texel.c',
  'kernels/value.c',
  'kernels/window.c',
  'lower/channels.c',
  'lower/lower.c',
  'lower/refuse.c',
  'plan/dispatches.c',
  'plan/draws.c',
  'plan/fusion.c',
  'plan/hosts.c',
  'plan/lanes.c',
  'plan/memory.c',
  'plan/outputs.c',
  'plan/plan.c',
  'products/attention.c',
  'products/direct.c',
  'products/plane.c',
  'products/product.c',
  'products/results.c',
  'products/staged.c',
  'products/tile.c',
  'products/tiling.c',
)

# These go through whole tensors, or run for each member of a batch.
shader_loops = files('plan/pack.c', 'storage.c')

# With no GL or GStreamer among its dependencies, their headers are not on its include path.
shader_text = static_library('nn-shader-text', shader_sources,
  c_args: load_time_args,
  override_options: ['optimization=s'],
  dependencies: engine_dep,
)
shader_lib = static_library('nn-shader', shader_loops,
  objects: shader_text.extract_all_objects(recursive: false),
  dependencies: engine_dep,
)
shader_dep = declare_dependency(link_with: shader_lib, dependencies: engine_dep)
