nnfilter_test = executable('nnfilter-test',
  'basics/contexts.c',
  'basics/frames.c',
  'basics/geometry.c',
  'basics/meta.c',
  'basics/properties.c',
  'camera/batches.c',
  'camera/cascade.c',
  'camera/changes.c',
  'camera/contests.c',
  'camera/gates.c',
  'camera/live.c',
  'camera/seams.c',
  'camera/sharing.c',
  'camera/state.c',
  'camera/swap.c',
  'camera/views.c',
  'frames/formats.c',
  'frames/memories.c',
  'main.c',
  'soak.c',
  'support/camera.c',
  'support/census.c',
  'support/models.c',
  'support/oracle.c',
  'support/rig.c',
  'support/sabotage.c',
  'support/textures.c',
  'trouble/device.c',
  'trouble/downloads.c',
  'trouble/errors.c',
  'trouble/files.c',
  'trouble/stress.c',
  objects: plugin.extract_all_objects(recursive: false),
  dependencies: [plugin_deps, http_server_dep, onnx_text_dep, shared_context_dep,
    dependency('gstreamer-check-1.0')],
)

foreach name : ['errors', 'frames', 'geometry', 'meta', 'properties', 'state']
  test('nnfilter-' + name, nnfilter_test, args: name, suite: 'nnfilter', timeout: 60)
endforeach
foreach name : ['changes', 'files', 'gates', 'seams', 'views']
  test('nnfilter-' + name, nnfilter_test, args: name, suite: 'nnfilter', timeout: 60)
endforeach
test('nnfilter-downloads', nnfilter_test, args: 'downloads', suite: 'nnfilter', timeout: 60)
test('nnfilter-cascade', nnfilter_test, args: 'cascade', suite: 'nnfilter', timeout: 60)
foreach name : ['batches', 'live', 'sharing']
  test('nnfilter-' + name, nnfilter_test, args: name, suite: ['nnfilter', 'threads'], timeout: 60)
endforeach
foreach name, caps : {'staged': 'buffer_weights=1,buffer_activations=1', 'drawn': 'compute=0'}
  test('nnfilter-batches-' + name, nnfilter_test, args: 'batches', suite: 'nnfilter', timeout: 60,
    env: {'GST_NN_GL_CAPS': caps},
  )
endforeach
# A software renderer gets one context. It can pose as a GPU here, since nothing draws.
test('nnfilter-hardware', nnfilter_test, args: 'hardware', suite: 'nnfilter', timeout: 60,
  env: {'GST_NN_GL_CAPS': 'software=0'},
)
test('nnfilter-contests', nnfilter_test, args: 'contests', suite: ['nnfilter', 'threads'],
  env: posing_as_board + {'XDG_CACHE_HOME': meson.current_build_dir() / 'contests-cache'},
  timeout: 120,
)
test('nnfilter-formats', nnfilter_test, args: 'formats', suite: 'nnfilter', timeout: 120)
test('nnfilter-formats-es', nnfilter_test, args: 'formats', suite: 'nnfilter', timeout: 120,
  env: {'GST_GL_API': 'gles2', 'GST_CHECKS': '*texture*'},
)
foreach name, variables : {
  'desktop': {'GST_GL_API': 'opengl3'},
  'es': {'GST_GL_API': 'gles2'},
  'es30': {'GST_GL_API': 'gles2', 'MESA_GLES_VERSION_OVERRIDE': '3.0'},
}
  test('nnfilter-memories-' + name, nnfilter_test, args: 'memories', suite: ['nnfilter', 'dmabuf'],
    env: variables,
    timeout: 120,
  )
endforeach
# The leaks tracer has leaks of its own, and LeakSanitizer does its job.
tracer_env = get_option('b_sanitize') == 'none' ? {'GST_TRACERS': 'leaks'} : {}
foreach name : ['device', 'stress', 'swap']
  test('nnfilter-' + name, nnfilter_test, args: name, timeout: 120,
    env: tracer_env,
    suite: name == 'swap' ? ['nnfilter', 'threads'] : 'nnfilter',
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

foreach name : ['Headless', 'X11']
  test('nnfilter-boards-' + name.to_lower(), python,
    args: ['-B', files('boards.py'), gst_nn, name],
    env: plugin_env,
    depends: plugin,
    suite: ['nnfilter', 'nosan'],
    timeout: 120,
  )
endforeach

footage_env = plugin_env
footage_env.set('PYTHONPATH', meson.current_source_dir() / '..' / 'vision')
test('nnfilter-footage', python, args: ['-B', files('footage.py'), shared_folder],
  env: footage_env,
  depends: plugin,
  suite: 'shared',
  timeout: 300,
)
