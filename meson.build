project('gst-nnfilter', 'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 1.0',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DG_LOG_DOMAIN="nnfilter"',
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  '-DNN_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-fno-semantic-interposition',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wvla',
    '-Wno-missing-field-initializers',
    '-Wno-unused-parameter',
  ),
  language: 'c',
)

# Tables of names and functions need thousands of relocations, which a loader that knows how takes packed.
if cc.has_header_symbol('elf.h', 'DT_RELR')
  add_project_link_arguments(cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs'), language: 'c')
endif

# For code that only runs at load and calls nobody back. Debuggers still unwind it by its debug data.
load_time_args = cc.get_supported_arguments('-fno-asynchronous-unwind-tables', '-fno-unwind-tables')

m_dep = cc.find_library('m', required: false)
glib_dep = dependency('glib-2.0', version: '>= 2.74')

if get_option('gstreamer')
  gst_version = '>= 1.22'
  gio_dep = dependency('gio-2.0')
  gst_dep = dependency('gstreamer-1.0', version: gst_version)
  gst_base_dep = dependency('gstreamer-base-1.0', version: gst_version)
  gst_video_dep = dependency('gstreamer-video-1.0', version: gst_version)
  gst_gl_dep = dependency('gstreamer-gl-1.0', version: gst_version)
  json_dep = dependency('json-glib-1.0')
  yaml_dep = dependency('yaml-0.1')
endif

pkgconfig = import('pkgconfig')
# Debian's modules (NumPy, PyGObject) belong to its own interpreter, whatever comes first on PATH.
python = find_program('/usr/bin/python3', 'python3')

# For custom_target(): the version script that marks a library's private symbols.
symbols_map = {
  'input': 'symbols.map.in',
  'output': 'symbols.map',
  'depfile': 'symbols.map.d',
  'command': [python, files('scripts/stamp-headers'), '@INPUT@', '@OUTPUT@', '@DEPFILE@'],
}

# Outside /usr, the loader may not know where our libraries are.
needs_rpath = get_option('prefix') != '/usr'

# Relative where it can be, so that an installed tree can be moved.
libdir_from_tool = '$ORIGIN'
foreach unused : get_option('bindir').split('/')
  libdir_from_tool = libdir_from_tool / '..'
endforeach
if get_option('bindir').startswith('/')
  libdir_from_tool = get_option('prefix')
endif
tools_rpath = needs_rpath ? libdir_from_tool / get_option('libdir') : ''

have_tools = get_option('tools').allowed()
tests = get_option('tests').disable_auto_if(meson.is_subproject())

subdir('src')
if get_option('gstreamer')
  subdir('gst')
  subdir('bench')
  subdir('pipelines')
  product = [plugin, nnengine_lib, swap_example] + backend_modules + programs
  if have_tools
    subdir('tools')
    product += gst_nn
  endif
  alias_target('product', product)
  install_data('data/qr-detector.onnx', install_dir: get_option('datadir') / 'gst-nnfilter')

  if get_option('examples').disable_auto_if(meson.is_subproject()).allowed()
    subdir('examples')
  endif
endif

if tests.require(have_tools, error_message: 'the tests use gst-nn').allowed()
  subdir('tests')
endif
