gl_sources = files(
  'backend.c',
  'device/canvas.c',
  'device/context.c',
  'device/device.c',
  'device/gpu.c',
  'device/limits.c',
  'device/storage.c',
  'io/bridge.c',
  'io/pack.c',
  'plan/compile.c',
  'plan/memory.c',
  'plan/run.c',
  'program/dispatch.c',
  'program/program.c',
)
gl_deps = [gpu_dep, gst_gl_dep]

gl_lib = static_library('nn-gl', gl_sources,
  override_options: ['optimization=s'], # its time is the driver's
  dependencies: gl_deps,
)
gl_dep = declare_dependency(link_with: gl_lib, dependencies: gl_deps)
