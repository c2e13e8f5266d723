foreach name : ['npy', 'profile']
  test('runtime-' + name, executable(name, name + '.c', dependencies: runtime_dep),
    suite: 'runtime', timeout: 60)
endforeach

model_resources = import('gnome').compile_resources('models', 'models.gresource.xml',
  source_dir: meson.project_source_root() / 'data',
)
test('runtime-location',
  executable('location', 'location.c', model_resources, dependencies: [runtime_dep, http_server_dep]),
  suite: 'runtime',
  timeout: 60,
)

parsed = executable('parsed', 'parsed.c', dependencies: [runtime_dep, http_server_dep, onnx_text_dep])
test('runtime-parsed', parsed, args: ['-p', '/shared'], suite: 'runtime', timeout: 60)
test('runtime-parsed-peak', parsed, args: ['-p', '/peak'], suite: ['runtime', 'nosan'], timeout: 60)

test('runtime-queue', executable('queue', 'queue.c', dependencies: runtime_dep),
  suite: ['runtime', 'threads'],
  timeout: 60,
)

test('runtime-library-errors',
  executable('library-errors', 'library-errors.c', dependencies: [nnengine_dep, gst_dep, http_server_dep]),
  suite: 'runtime',
  timeout: 60,
)

benchmark('growth-nodes',
  executable('runtime-growth', 'growth.c', dependencies: [onnx_text_dep, runtime_dep]),
  timeout: 600,
)
