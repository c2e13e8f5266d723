plugin_sources = files(
  '../../src/vision/geometry.c',
  'common/gl-share.c',
  'common/tensors.c',
  'common/video-frame.c',
  'common/video-output.c',
  'common/worker.c',
  'log/gstnnlog.c',
  'log/jsonlines.c',
  'log/tensor-files.c',
  'overlay/annotate.c',
  'overlay/blur.c',
  'overlay/canvas.c',
  'overlay/gstnnoverlay.c',
  'overlay/scene.c',
  'plugin.c',
)
plugin_deps = [
  draw_dep,
  engine_dep,
  gst_base_dep,
  gst_gl_dep,
  gstnn_dep,
  json_dep,
  runtime_dep,
]

plugin = shared_module('gstnnfilter', plugin_sources,
  dependencies: plugin_deps,
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

# For tests that load the plugin: test(..., env: plugin_env, depends: plugin)
plugin_env = environment({
  'GST_PLUGIN_PATH': meson.current_build_dir(),
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
})
