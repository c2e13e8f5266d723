gstnn_headers = files(
  'gstnnmodelinfo.h',
  'gstnnresults.h',
  'gstnnresultsmeta.h',
  'gstnntensor.h',
  'gstnntensormeta.h',
  'nn-prelude.h',
  'nn.h',
)
gstnn_sources = files(
  'gstnnmodelinfo.c',
  'gstnnresults.c',
  'gstnnresultsmeta.c',
  'gstnntensor.c',
  'gstnntensormemory.c',
  'gstnntensormeta.c',
  'stored/results.c',
  'stored/stored.c',
)
gstnn_deps = [gst_dep, gst_video_dep]

gstnn_lib = library('gstnn-1.0', gstnn_sources,
  include_directories: root_include,
  dependencies: gstnn_deps,
  version: '0.1.0',
  install: true,
)
install_headers(gstnn_headers, subdir: 'gstreamer-1.0/gst/nn')

gstnn_dep = declare_dependency(
  link_with: gstnn_lib,
  include_directories: root_include,
  dependencies: gstnn_deps,
)
