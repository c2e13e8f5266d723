# Its users link the engine in their own way.
engine_headers = engine_dep.partial_dependency(compile_args: true, includes: true, link_args: true)

fallbacks_dep = declare_dependency(
  link_with: static_library('fallbacks', 'fallbacks.c',
    c_args: '-DFALLBACKS_FILE="@0@"'.format(meson.current_source_dir() / 'fallbacks.txt'),
    include_directories: '..',
    dependencies: engine_headers,
  ),
  include_directories: '..',
)

# Where each back end's work must run when a test sets no GL version. See fallbacks.py.
default_paths = {'cpu': 'cpu', 'gl': '*-compute'}

onnx_text_dep = declare_dependency(
  link_with: static_library('onnx-text', 'onnx-text.c',
    include_directories: '..',
    dependencies: engine_headers,
  ),
  include_directories: '..',
  dependencies: engine_headers,
)

if get_option('gstreamer')
  shared_context_dep = declare_dependency(
    link_with: static_library('shared-context', 'shared-context.c', dependencies: gl_dep),
    include_directories: '..',
    dependencies: gl_dep,
  )
  http_server_dep = declare_dependency(
    link_with: static_library('http-server', 'http-server.c', dependencies: gio_dep),
    include_directories: '..',
    dependencies: gio_dep,
  )
endif
