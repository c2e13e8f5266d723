gpu_sources = files(
  'backend.c',
  'cache.c',
  'gpu.c',
  'io/launch.c',
  'io/outlet.c',
  'io/ring.c',
  'io/staging.c',
  'io/vault.c',
  'parts.c',
  'testing.c',
  'tune.c',
)

gpu_lib = static_library('nn-gpu', gpu_sources,
  override_options: ['optimization=s'], # its time is the driver's
  dependencies: shader_dep,
)
gpu_dep = declare_dependency(link_with: gpu_lib, dependencies: shader_dep)
