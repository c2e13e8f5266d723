runtime_sources = files(
  'bind.c',
  'choice.c',
  'compiled/aside.c',
  'compiled/compiled.c',
  'compiled/ladder.c',
  'compiled/line.c',
  'compiled/queue.c',
  'contest/contest.c',
  'contest/trial.c',
  'download.c',
  'errand.c',
  'json.c',
  'location.c',
  'network/key.c',
  'network/lists.c',
  'network/network.c',
  'npy.c',
  'parse.c',
  'parsed.c',
  'profile.c',
  'registry.c',
  'soup.c',
  'vulkan.c',
)
runtime_deps = [cpu_dep, gio_dep, gl_dep, gst_dep, import_dep, json_dep, vision_dep, dependency('dl'),
  dependency('gmodule-no-export-2.0')]

runtime_lib = static_library('nn-runtime', runtime_sources,
  override_options: ['optimization=s'],
  dependencies: runtime_deps,
)
runtime_dep = declare_dependency(link_with: runtime_lib, dependencies: runtime_deps)
