onnx_text_dep = declare_dependency(
  link_with: static_library('onnx-text', 'onnx-text.c',
    include_directories: '..',
    dependencies: engine_dep,
  ),
  include_directories: '..',
  dependencies: engine_dep,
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

# GLib has no frame pointers, and .ci/leaks.supp must see through it to tell souphttpsrc's leak.
http_env = environment()
http_env.append('ASAN_OPTIONS', 'fast_unwind_on_malloc=0', separator: ':')
