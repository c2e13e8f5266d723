onnx_text_dep = declare_dependency(
  link_with: static_library('onnx-text', 'onnx-text.c',
    include_directories: '..',
    dependencies: engine_dep,
  ),
  include_directories: '..',
  dependencies: engine_dep,
)

if get_option('gstreamer')
  http_server_dep = declare_dependency(
    link_with: static_library('http-server', 'http-server.c', dependencies: gio_dep),
    include_directories: '..',
    dependencies: gio_dep,
  )
endif
