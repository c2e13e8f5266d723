nnengine_lib = library('nnengine-1.0',
  'builder/builder.c',
  'builder/elementwise.c',
  'builder/matrices.c',
  'builder/movement.c',
  'builder/rows.c',
  'builder/windows.c',
  'model.c',
  'session.c',
  'types.c',
  dependencies: runtime_dep,
  version: '0.1.0',
  install: true,
)
install_headers('builder.h', 'model.h', 'nnengine.h', 'operators.h', 'session.h', 'types.h',
  subdir: 'nnengine-1.0/nnengine')

nnengine_dep = declare_dependency(
  link_with: nnengine_lib,
  include_directories: src_include,
  dependencies: gio_dep,
)
meson.override_dependency('nnengine-1.0', nnengine_dep)

pkgconfig.generate(nnengine_lib,
  name: 'nnengine-1.0',
  description: 'Runs ONNX models and hand-built graphs, in GL shaders or on the CPU',
  requires: gio_dep,
  subdirs: 'nnengine-1.0',
)
