fake_lib = static_library('vision-fake', 'fake.c', dependencies: vision_dep)
foreach name : ['align', 'answers', 'candidates', 'labels', 'layouts', 'recognition', 'settings', 'tracker']
  test('vision-' + name,
    executable('vision-' + name, name + '.c', link_with: fake_lib, dependencies: vision_dep),
    timeout: 300,
  )
endforeach

harness_deps = [dependency('gstreamer-check-1.0'), gstnn_dep, vision_dep]
foreach name : ['choosing', 'elements', 'following']
  test('vision-' + name,
    executable('vision-' + name, name + '.c', 'frames.c', dependencies: harness_deps),
    env: plugin_env,
    depends: plugin,
  )
endforeach

# It holds the plugin, which GStreamer's scanner cannot load under ThreadSanitizer.
test('vision-events',
  executable('vision-events', 'events.c', 'frames.c',
    objects: plugin.extract_all_objects(recursive: false),
    dependencies: [harness_deps, plugin_deps],
  ),
  suite: 'threads',
)

test('vision-text-and-locale', python,
  args: ['-B', files('text_and_locale.py'), gst_nn, meson.current_build_dir() / 'locales'],
  env: plugin_env,
  depends: plugin,
  suite: 'nosan',
  timeout: 180,
)

test('vision-stock-models', python,
  args: ['-B', files('stock_models.py'), shared_folder],
  env: plugin_env,
  depends: plugin,
  suite: 'shared',
  timeout: 900,
)

# It needs upstream's decoders, which came with 1.28.
if analytics_dep.found() and analytics_dep.version().version_compare('>= 1.28')
  test('vision-upstream',
    executable('vision-upstream', 'upstream.c', 'frames.c',
      c_args: '-DQR_MODEL="@0@"'.format(meson.project_source_root() / 'data/qr-detector.onnx'),
      dependencies: [harness_deps, analytics_dep, onnx_text_dep],
    ),
    env: plugin_env,
    depends: plugin,
    timeout: 120,
  )
endif
