plugin_sources = files(
  'base/direction.c',
  'base/gstnnbase.c',
  'base/queries.c',
  'base/timeline.c',
  'base/visits.c',
  'base/wall-clock.c',
  'decode/findings.c',
  'decode/gstnndecode.c',
  'decode/message.c',
  'decode/models.c',
  'decode/options.c',
  'decode/views.c',
  'filter/round.c',
  'filter/gstnnfilter.c',
  'filter/options.c',
  'filter/qos.c',
  'filter/regions.c',
  'filter/stillness.c',
  'filter/subjects.c',
  'filter/tensor-caps.c',
  'frames/caps.c',
  'frames/format.c',
  'frames/gl-share.c',
  'frames/import.c',
  'frames/memory.c',
  'frames/palette.c',
  'frames/redraw.c',
  'frames/textures.c',
  'frames/video-frame.c',
  'frames/video-output.c',
  'log/existing.c',
  'log/gstnnlog.c',
  'log/jsonlines.c',
  'log/log-file.c',
  'log/outlet.c',
  'log/pipe.c',
  'log/tensor-files.c',
  'model/changes.c',
  'model/gstnnelement.c',
  'model/loader.c',
  'model/properties.c',
  'model/setup.c',
  'model/stats.c',
  'model/traffic.c',
  'overlay/annotate.c',
  'overlay/canvas.c',
  'overlay/formats.c',
  'overlay/gstnnoverlay.c',
  'overlay/hide.c',
  'overlay/scene.c',
  'overlay/style.c',
  'overlay/trust.c',
  'plugin.c',
  'results/decoding.c',
  'results/mirror.c',
  'results/object-class.c',
  'results/tensors.c',
  'results/upstream.c',
  'snapshot/darkroom.c',
  'snapshot/gstnnsnapshot.c',
  'snapshot/view.c',
  'track/gstnntrack.c',
  'track/tracks.c',
  'video/gstnnvideo.c',
  'video/layout.c',
  'video/renderer.c',
  'zones/events.c',
  'zones/gstnnzones.c',
  'zones/options.c',
)
plugin_deps = [
  dependency('gstreamer-allocators-1.0', version: gst_version),
  draw_dep,
  engine_dep,
  gst_base_dep,
  gst_gl_dep,
  gstnn_dep,
  json_dep,
  runtime_dep,
  vision_dep,
]

pango_dep = dependency('pangocairo', required: get_option('pango'))
plugin_sources += files(pango_dep.found() ? 'overlay/text_pango.c' : 'overlay/text_none.c')
plugin_deps += pango_dep

analytics_dep = dependency('gstreamer-analytics-1.0', version: '>= 1.24',
  required: get_option('analytics'))
if analytics_dep.found()
  plugin_sources += files('results/analytics.c', 'results/receipt.c')
  plugin_deps += declare_dependency(dependencies: analytics_dep, compile_args: '-DHAVE_ANALYTICS')
endif

plugin = shared_module('gstnnfilter', plugin_sources,
  dependencies: plugin_deps,
  gnu_symbol_visibility: 'hidden',
  override_options: ['optimization=s'], # the elements hold no arithmetic
  c_args: '-fno-plt', # all is bound at load, so stubs would only take room
  link_args: '-Wl,-z,now',
  install: true,
  install_rpath: needs_rpath ? '$ORIGIN/..' : '',
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

# For tests that load the plugin: test(..., env: plugin_env, depends: plugin)
plugin_env = environment({
  'GST_PLUGIN_PATH': meson.current_build_dir(),
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
})
