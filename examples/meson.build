egl_dep = dependency('egl')
examples = {
  'build-graph': [nnengine_dep, gstnn_dep, dependency('gstreamer-app-1.0')],
  'camera': [gstnn_dep, dependency('gstreamer-app-1.0')],
  'own-context': [gstnn_dep, dependency('gstreamer-app-1.0'), gst_gl_dep, egl_dep],
  'own-decoder': [gstnn_dep],
}
foreach name, dependencies : examples
  executable(name, name + '.c', dependencies: dependencies)
endforeach
