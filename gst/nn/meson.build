gstnn_headers = files(
  'gstnnevents.h',
  'gstnnmodelinfo.h',
  'gstnnreading.h',
  'gstnnresults.h',
  'gstnnresultsmeta.h',
  'gstnntensor.h',
  'gstnntensormeta.h',
  'nn-prelude.h',
  'nn.h',
)
gstnn_sources = files(
  'following/following.c',
  'following/writer.c',
  'results/gstnnevents.c',
  'results/gstnnreading.c',
  'results/gstnnresults.c',
  'results/gstnnresultsmeta.c',
  'results/moving.c',
  'stored/events.c',
  'stored/results.c',
  'stored/stored.c',
  'stored/tensors.c',
  'tensors/gstnnmodelinfo.c',
  'tensors/gstnntensor.c',
  'tensors/gstnntensormemory.c',
  'tensors/gstnntensormeta.c',
)
gstnn_deps = [gst_dep, gst_base_dep, gst_video_dep]

gstnn_symbols = custom_target('gstnn-symbols', kwargs: symbols_map)
gstnn_lib = library('gstnn-1.0', gstnn_sources,
  include_directories: [root_include, src_include],
  dependencies: [gstnn_deps, m_dep],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + gstnn_symbols.full_path()],
  link_depends: gstnn_symbols,
  version: '0.1.0',
  install: true,
)
install_headers(gstnn_headers, subdir: 'gstreamer-1.0/gst/nn')

gstnn_dep = declare_dependency(
  link_with: gstnn_lib,
  include_directories: root_include,
  dependencies: gstnn_deps,
)
meson.override_dependency('gstreamer-nn-1.0', gstnn_dep)

pkgconfig.generate(gstnn_lib,
  name: 'gstreamer-nn-1.0',
  description: 'The tensors and results that gst-nnfilter attaches to buffers',
  requires: gst_dep,
  subdirs: 'gstreamer-1.0',
)

# The scanner runs a program, which it cannot do for another machine or with the sanitizers.
introspection = get_option('introspection').disable_auto_if(
  meson.is_cross_build() or get_option('b_sanitize') != 'none')
have_introspection = dependency('gobject-introspection-1.0', required: introspection).found()
if have_introspection
  gstnn_gir = import('gnome').generate_gir(gstnn_lib,
    sources: gstnn_headers + gstnn_sources,
    namespace: 'GstNn',
    nsversion: '1.0',
    identifier_prefix: ['GstNn', 'Gst'],
    symbol_prefix: ['gst_nn', 'gst'],
    header: 'gst/nn/nn.h',
    includes: 'Gst-1.0',
    export_packages: 'gstreamer-nn-1.0',
    include_directories: [root_include, src_include],
    extra_args: ['--quiet', '--add-init-section=extern void gst_init(int *, char ***); ' +
      'g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE); gst_init(NULL, NULL);'],
    install: true,
  )
  import('python').find_installation(python.full_path()).install_sources('gstnn.py', pure: true)
endif
