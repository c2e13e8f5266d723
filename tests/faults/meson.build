# It stands in for the allocator, in a way that only glibc allows.
if not cc.has_function('__libc_malloc')
  subdir_done()
endif

injector = static_library('injector', 'inject.c',
  dependencies: [glib_dep, dependency('dl')],
  c_args: ['-fno-builtin', '-fno-sanitize=all'],
)
faults = executable('faults', 'engine.c', 'pipeline.c', 'sweep.c',
  c_args: '-DSMALL_ORT="@0@"'.format(meson.project_source_root() / 'tests/onnx/small.ort'),
  objects: plugin.extract_all_objects(recursive: false),
  link_whole: injector,
  dependencies: [plugin_deps, onnx_text_dep, shared_context_dep],
)
foreach name : ['engine', 'pipeline']
  test('faults-' + name, faults,
    args: ['-p', '/' + name],
    env: {'G_SLICE': 'always-malloc'},
    protocol: 'tap',
    suite: 'faults',
    timeout: 120,
  )
endforeach
