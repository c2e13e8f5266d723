# Each room has made a static NAME_lib, and a NAME_dep to use it by. This library holds them all.
rooms = ['engine', 'import', 'reference', 'cpu', 'shader', 'gpu', 'gl', 'vision', 'draw', 'runtime']
room_libs = []
room_needs = {}
static_deps = {}
all_needs = []
foreach room : rooms
  dep = get_variable(room + '_dep')
  room_libs += get_variable(room + '_lib')
  room_needs += {room: dep.partial_dependency(compile_args: true, includes: true, link_args: true)}
  static_deps += {room: dep}
  all_needs += room_needs[room]
endforeach

nnengine_symbols = custom_target('nnengine-symbols', kwargs: symbols_map)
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
  dependencies: all_needs,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=s'],
  link_whole: room_libs,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + nnengine_symbols.full_path()],
  link_depends: nnengine_symbols,
  version: '0.1.0',
  install: true,
)
install_headers('builder.h', 'model.h', 'nnengine.h', 'operators.h', 'session.h', 'types.h',
  subdir: 'nnengine-1.0/nnengine')

# From here on NAME_dep links this library, so that no process gets two copies of the engine.
foreach room : rooms
  set_variable(room + '_dep',
    declare_dependency(link_with: nnengine_lib, dependencies: room_needs[room]))
endforeach

backend_modules = []
if have_vulkan
  backend_modules += shared_module('nnengine-vulkan-1.0', vulkan_sources,
    name_suffix: 'so.0', # so that GStreamer does not try it as a plugin
    dependencies: [gpu_dep, glslang_deps, m_dep, vulkan_loader_dep],
    link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--exclude-libs,ALL', '-Wl,--gc-sections'],
    install: true,
    install_rpath: ':'.join(glslang_dirs),
  )
endif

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
