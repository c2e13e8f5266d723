onnx_text_dep = declare_dependency(
  link_with: static_library('onnx-text', 'onnx-text.c',
    include_directories: '..',
    dependencies: engine_dep,
  ),
  include_directories: '..',
  dependencies: engine_dep,
)
