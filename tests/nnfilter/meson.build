nnfilter_test = executable('nnfilter-test',
  'basics/contexts.c',
  'basics/frames.c',
  'basics/geometry.c',
  'basics/meta.c',
  'basics/properties.c',
  'camera/cascade.c',
  'camera/live.c',
  'camera/state.c',
  'camera/swap.c',
  'main.c',
  'soak.c',
  'support/census.c',
  'support/models.c',
  'support/oracle.c',
  'support/rig.c',
  'support/sabotage.c',
  'support/textures.c',
  'trouble/device.c',
  'trouble/downloads.c',
  'trouble/errors.c',
  'trouble/stress.c',
  objects: plugin.extract_all_objects(recursive: false),
  dependencies: [plugin_deps, http_server_dep, onnx_text_dep, shared_context_dep,
    dependency('gstreamer-check-1.0')],
)

foreach name : ['errors', 'frames', 'geometry', 'meta', 'properties', 'state']
  test('nnfilter-' + name, nnfilter_test, args: name, suite: 'nnfilter', timeout: 60)
endforeach
test('nnfilter-downloads', nnfilter_test, args: 'downloads', suite: 'nnfilter', timeout: 60,
  env: http_env,
)
# These use two contexts at once, where llvmpipe may read what its other thread has just freed (see
# docs/devices.md). Filling freed memory makes that a crash. The sanitizers check our own accesses.
unfilled_env = {'MALLOC_PERTURB_': '0'}
foreach name : ['cascade', 'live']
  test('nnfilter-' + name, nnfilter_test, args: name, suite: 'nnfilter', timeout: 60,
    env: unfilled_env,
  )
endforeach
# The leaks tracer has leaks of its own, and LeakSanitizer does its job.
tracer_env = get_option('b_sanitize') == 'none' ? {'GST_TRACERS': 'leaks'} : {}
foreach name : ['device', 'stress', 'swap']
  test('nnfilter-' + name, nnfilter_test, args: name, suite: 'nnfilter', timeout: 120,
    env: tracer_env + unfilled_env,
  )
endforeach
test('nnfilter-contexts', nnfilter_test, args: 'contexts', suite: 'nnfilter', timeout: 60,
  env: plugin_env,
  depends: plugin,
)
# It reads the C library's heap, which the sanitizers replace.
test('nnfilter-soak', nnfilter_test, args: 'soak', suite: ['nnfilter', 'nosan'], timeout: 60)

test('nnfilter-examples', python,
  args: ['-B', files('examples.py'), meson.project_build_root()],
  env: plugin_env,
  depends: [plugin, swap_example],
  suite: ['nnfilter', 'nosan'],
)

footage_env = plugin_env
footage_env.set('PYTHONPATH', meson.current_source_dir() / '..' / 'vision')
test('nnfilter-footage', python, args: ['-B', files('footage.py'), shared_folder],
  env: footage_env,
  depends: plugin,
  suite: 'shared',
  timeout: 300,
)
