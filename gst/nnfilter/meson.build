plugin_sources = files(
  'common/gl-share.c',
  'common/mirror.c',
  'common/tensors.c',
  'common/upstream.c',
  'common/video-frame.c',
  'common/video-output.c',
  'common/worker.c',
  'decode/findings.c',
  'decode/gstnndecode.c',
  'decode/message.c',
  'decode/models.c',
  'decoding.c',
  'element/gstnnelement.c',
  'element/job.c',
  'element/load.c',
  'element/run.c',
  'element/stats.c',
  'element/swap.c',
  'filter/batch.c',
  'filter/gstnnfilter.c',
  'filter/options.c',
  'filter/qos.c',
  'filter/regions.c',
  'filter/subjects.c',
  'filter/tensor-caps.c',
  'log/gstnnlog.c',
  'log/jsonlines.c',
  'log/tensor-files.c',
  'model/lists.c',
  'model/network.c',
  'model/program.c',
  'model/properties.c',
  'overlay/annotate.c',
  'overlay/blur.c',
  'overlay/canvas.c',
  'overlay/gstnnoverlay.c',
  'overlay/scene.c',
  'plugin.c',
  'track/gstnntrack.c',
  'video/gstnnvideo.c',
  'video/layout.c',
  'video/renderer.c',
)
plugin_deps = [
  draw_dep,
  engine_dep,
  gst_base_dep,
  gst_gl_dep,
  gstnn_dep,
  json_dep,
  runtime_dep,
  vision_dep,
]

analytics_dep = dependency('gstreamer-analytics-1.0', version: '>= 1.24',
  required: get_option('analytics'))
if analytics_dep.found()
  plugin_deps += declare_dependency(dependencies: analytics_dep, compile_args: '-DHAVE_ANALYTICS')
endif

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
