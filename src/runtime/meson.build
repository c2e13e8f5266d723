runtime_sources = files(
  'bind.c',
  'choice.c',
  'json.c',
  'location.c',
  'npy.c',
  'parse.c',
  'profile.c',
)
runtime_deps = [cpu_dep, gio_dep, gl_dep, gst_dep, json_dep]

runtime_lib = static_library('nn-runtime', runtime_sources, dependencies: runtime_deps)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_deps)
